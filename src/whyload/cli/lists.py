"""Options that take several words in a row, as those of `npx skills` do."""

import click

from whyload.regexes import regex

_LOOKS_LIKE_A_PACKAGE = regex(r"[/\\:@]|^\.+$")


class WithLists(click.Command):
    """A list ends at the next option or package, so `--skill a b owner/repo` works too."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        options = (one for one in self.params if isinstance(one, click.Option))
        flags = {
            flag for one in options if (one.metavar or "").endswith("...") for flag in one.opts
        }
        spread, flag = list[str](), None
        for word in args:
            if word.startswith("-"):
                flag = word if word in flags else None
            elif flag and spread[-1] != flag:
                flag = None if _LOOKS_LIKE_A_PACKAGE.search(word) else flag
                spread += [flag] if flag else []
            spread.append(word)
        return super().parse_args(ctx, spread)
