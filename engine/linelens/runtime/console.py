from linelens.runtime.companion import Companion


class Console(Companion):
    pass
