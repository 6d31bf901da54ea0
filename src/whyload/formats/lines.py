"""Line ends, for edits that must blend into a user's file."""


def line_end(text: str) -> str:
    return "\r\n" if "\r\n" in text else "\n"
