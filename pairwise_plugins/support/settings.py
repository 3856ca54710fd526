"""The base of every table of settings. Pydantic is slow to import, so ordering never imports this module."""

from typing import Self

from pydantic import BaseModel, ConfigDict, ValidationError

from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.schema import describe_error


class Settings(BaseModel):
    """A table of a config file, with no unknown key and no value of another type."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)

    @classmethod
    def parse(cls, content: object, where: str) -> Self:
        """The settings, or an `OptionError` that says what is wrong `where`."""
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            keys = [field.alias or name for name, field in cls.model_fields.items()]
            raise OptionError(describe_error(error, where, keys)) from None
