from linelens.runtime.companion import Companion


class Learning(Companion):
    pass
