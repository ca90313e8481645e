"""Refuse an option that is given twice with different values. Click would keep the last in silence."""

import copy
from typing import Any

from typer.core import TyperCommand, TyperOption

from evtcefr.errors import UserError


class OptionsOnce(TyperCommand):
    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        collecting = copy.copy(self)
        collecting.params = list(map(copy.copy, self.params))
        single = [each for each in collecting.params if isinstance(each, TyperOption) and not each.multiple]
        for option in single:
            option.multiple = True
        given = collecting.make_parser(ctx).parse_args(list(args))[0]
        for option in single:
            if len(values := list(dict.fromkeys(given.get(str(option.name), ())))) > 1:
                raise UserError(
                    f"{' or '.join(option.opts + option.secondary_opts)} takes one value, and was given "
                    f"{len(values)}. Give it once."
                )
        return super().parse_args(ctx, args)
