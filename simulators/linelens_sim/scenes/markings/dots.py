"""The 5 × 7 matrix of ink-jet and dot-peen markers."""

import numpy as np

from linelens_sim.scenes.markings.strokes import Stroke

# Seven rows from the top, each a base-32 digit whose five bits are the dots. "|" parts forms.
_ROWS = {
    "0": "ehhhhhe|ehjlphe", "1": "4c4444e|4c44444", "2": "eh1248v|eh168gv",
    "3": "v2421he|eh161he", "4": "26aiv22", "5": "vgu11he", "6": "68guhhe|ehguhhe",
    "7": "v124888|v122444", "8": "ehhehhe", "9": "ehhf12c|ehhf1he",
    "A": "ehhvhhh|4ahhvhh", "B": "uhhuhhu", "C": "ehggghe", "D": "sihhhis|uhhhhhu",
    "E": "vgguggv", "F": "vgguggg", "G": "ehgnhhf|ehgjhhe", "H": "hhhvhhh", "I": "e44444e",
    "J": "72222ic|1111hhe", "K": "hikokih", "L": "ggggggv", "M": "hrllhhh", "N": "hhpljhh",
    "O": "ehhhhhe", "P": "uhhuggg", "Q": "ehhhlid", "R": "uhhukih", "S": "fgge11u|ehge1he",
    "T": "v444444", "U": "hhhhhhe", "V": "hhhhha4", "W": "hhhllla|hhhllrh", "X": "hha4ahh",
    "Y": "hha4444|hhha444", "Z": "v1248gv", "-": "000v000|000e000", ".": "00000cc|0000004",
    "/": "01248g0|11248gg", "+": "044v440", "#": "aavavaa", ":": "0cc0cc0|0040040",
    "(": "2488842", ")": "8422248", "_": "000000v", "&": "cik8lid", ",": "0000c48",
    "*": "04lel40|0a4v4a0", "%": "op248j3", "µ": "0hhhjtg", "Ω": "ehhhaar|0ehhhar",
    "±": "44v440v",
    "?": "eh12404|eh1dlle|4fke5u4|00v0v00|248g842|8421248|4444404|69sgs96|44aahhv|v84248v"
    "|4elle44|llle444|0vaaaaj|4el4444|hav4v44|vvvvvvv|lllllv1|ciic000",
}  # fmt: skip


def matrix_dots(char: str, form: int, width: float) -> list[Stroke]:
    """Each dot as a stroke of no length."""
    forms = _ROWS[char].split("|")
    return [
        np.array([(column * width / 4, row / 6)] * 2)
        for row, digit in enumerate(forms[form % len(forms)])
        for column in range(5)
        if int(digit, 32) & 16 >> column
    ]
