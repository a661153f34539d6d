from linelens.runtime.companion import Companion


class Watchdog(Companion):
    pass
