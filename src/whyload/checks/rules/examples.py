"""Make the files that the examples of several rules share."""


def skill(
    name: str = "tidy",
    description: str = "Use when tidying database tables.",
    body: str = "Sort them.",
) -> str:
    return f"---\nname: {name}\ndescription: {description}\n---\n{body}\n"
