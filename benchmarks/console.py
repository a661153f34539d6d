def sections():
    return {}
