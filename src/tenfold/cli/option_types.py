"""Values that the options of several commands take. argparse shows these functions' names."""


def names(text: str) -> list[str]:
    return [name.strip() for name in text.split(",") if name.strip()]


def positive(text: str) -> int:
    if int(text) < 1:
        raise ValueError(text)
    return int(text)
