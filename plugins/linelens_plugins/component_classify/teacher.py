"""Classifiers in the console."""

from linelens import sdk


class PartTeacher(sdk.Teacher):
    title = "One part in each picture"
    about = (
        "Tells kinds of part apart, as at a feeder. Give about thirty pictures of each kind, and "
        "put those with no part in a class named background."
    )
    inspection = "kind"
