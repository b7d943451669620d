"""The rule types. A `Rule` subclass with a `type_name`, in any module of this folder, is found by itself.

Every job loads all of these modules, so they import `Context` only for typing: it loads sqlglot, which is slow.
"""

from __future__ import annotations

import pkgutil
from functools import cache
from importlib import import_module

from dq_spark.rules.rule import Rule


@cache
def rule_types() -> dict[str, type[Rule]]:
    modules = (import_module(f"{__name__}.{module.name}") for module in pkgutil.iter_modules(__path__))
    classes = (member for module in modules for member in vars(module).values() if isinstance(member, type))
    return {found.type_name: found for found in classes if issubclass(found, Rule) and "type_name" in vars(found)}
