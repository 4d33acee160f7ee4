"""The one exception for faults that the user can mend."""


class InputError(Exception):
    """Bad input. The message names the file or parameter and the fix; it is shown as it stands."""
