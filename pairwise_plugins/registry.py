"""Names for encoders, decoders and hosts. Listing imports nothing; a plugin is imported when it is used."""

import inspect
from collections.abc import Callable
from importlib.metadata import EntryPoint, entry_points
from typing import TYPE_CHECKING, Any, Generic, TypeVar, cast, overload

from pairwise_plugins.errors import OptionError, first_line
from pairwise_plugins.support.options import (
    check_known,
    is_json,
    option_names,
    own_defaults,
    takes_any_option,
)
from pairwise_plugins.support.wrong_objects import wrong_object

if TYPE_CHECKING:
    from pairwise_plugins.decoders import Decoder
    from pairwise_plugins.encoders import PairEncoder
    from pairwise_plugins.host import Host

Product = TypeVar("Product")
Factory = TypeVar("Factory", bound=Callable[..., Any])


class Registry(Generic[Product]):
    """The factories of one kind: built in, announced by an entry point, or registered by a call."""

    def __init__(self, kind: str, built_in: dict[str, str]) -> None:
        self.kind = kind
        self._group = f"pairwise_plugins.{kind}s"
        self._built_in = [EntryPoint(name, target, self._group) for name, target in built_in.items()]
        self._announced: dict[str, list[EntryPoint]] | None = None
        self._registered: dict[str, Callable[..., Product]] = {}

    def _entry_points(self) -> dict[str, list[EntryPoint]]:
        if self._announced is None:
            self._announced = {}
            for point in [*self._built_in, *entry_points(group=self._group)]:
                claims = self._announced.setdefault(point.name, [])
                if all(claim.value != point.value for claim in claims):
                    claims.append(point)
        return self._announced

    def names(self) -> list[str]:
        """Every available name, sorted."""
        return sorted({*self._entry_points(), *self._registered})

    @overload
    def register(self, name: str) -> Callable[[Factory], Factory]: ...
    @overload
    def register(self, name: str, factory: Factory) -> Factory: ...
    def register(self, name: str, factory: Callable[..., Any] | None = None) -> Callable[..., Any]:
        """Give a class or function a name, by a call or as a decorator. A name in use is refused.

        Args:
            name: what `create_*`, checkpoints and the commands' flags will call it.
            factory: a class or a function. Its keyword arguments are the options.
        """
        if not isinstance(name, str) or not name:
            raise OptionError(f"the {self.kind} needs a name: register_{self.kind}('my-name', factory)")
        if factory is None:
            return lambda decorated: self.register(name, decorated)
        # A plugin may both announce a factory and decorate it; that is one claim, not two.
        target = f"{getattr(factory, '__module__', '')}:{getattr(factory, '__qualname__', '')}"
        claims = self._entry_points().get(name, [])
        if name in self._registered or any(claim.value != target for claim in claims):
            raise OptionError(f"the {self.kind} name {name!r} is already registered; choose another")
        self._registered[name] = factory
        return factory

    def factory(self, name: str) -> Callable[..., Product]:
        """The class or function behind `name`, imported if need be."""
        if not isinstance(name, str):
            raise wrong_object(f"the {self.kind} must be a name, one of {', '.join(self.names())}", name)
        if name not in self.names():
            raise OptionError(f"unknown {self.kind} {name!r}; choose from {', '.join(self.names())}")
        if name in self._registered:
            return self._registered[name]
        claims = self._entry_points()[name]
        if len(claims) > 1:
            targets = " and ".join(claim.value for claim in claims)
            raise OptionError(f"the {self.kind} name {name!r} is claimed by {targets}; uninstall one")
        try:
            return cast(Callable[..., Product], claims[0].load())
        except (ImportError, AttributeError) as error:
            raise OptionError(
                f"the {self.kind} {name!r} ({claims[0].value}) cannot be imported: {first_line(error)}"
            ) from error

    def create(self, name: str, /, **options: Any) -> Product:
        """Build the registered `name` with `options`. Its `spec` records both, so that it can be saved.

        Raises:
            OptionError: the name or an option is unknown, or a value is impossible.
        """
        factory = self.factory(name)
        if not takes_any_option(factory):
            check_known(options, option_names(factory), f"the {self.kind} {name!r}")
        defaults = own_defaults(factory)
        for option, value in (defaults | options).items():
            if value is inspect.Parameter.empty:
                raise OptionError(f"the {self.kind} {name!r} needs the option {option!r}")
        product = factory(**options)
        if hasattr(product, "spec"):
            # Defaults are noted too, so that a saved model does not change when a default does.
            noted = {option: value for option, value in defaults.items() if is_json(value)}
            product.spec = {"name": name, "options": noted | options}
        return product


encoders: "Registry[PairEncoder]" = Registry(
    "encoder",
    {
        "bert": "pairwise_plugins.encoders.catalog:bert",
        "albert": "pairwise_plugins.encoders.catalog:albert",
        "bart": "pairwise_plugins.encoders.catalog:bart",
        "ensemble": "pairwise_plugins.encoders.catalog:ensemble",
        "bert-global": "pairwise_plugins.encoders.catalog:bert_global",
        "albert-global": "pairwise_plugins.encoders.catalog:albert_global",
        "ensemble-global": "pairwise_plugins.encoders.catalog:ensemble_global",
        "single-global": "pairwise_plugins.encoders.catalog:single_global",
        "joint": "pairwise_plugins.encoders.catalog:joint",
        "global": "pairwise_plugins.encoders.global_wrapper:GlobalWrapper",
        "split": "pairwise_plugins.encoders.catalog:split",
        "cls": "pairwise_plugins.encoders.catalog:cls",
        "lstm": "pairwise_plugins.encoders.catalog:lstm",
    },
)
decoders: "Registry[Decoder]" = Registry(
    "decoder",
    {
        "auto": "pairwise_plugins.decoders.catalog:Auto",
        "beam-1": "pairwise_plugins.decoders.catalog:Beam1",
        "beam-2": "pairwise_plugins.decoders.catalog:Beam2",
        "exact-1": "pairwise_plugins.decoders.catalog:Exact1",
        "exact-2": "pairwise_plugins.decoders.catalog:Exact2",
        "greedy": "pairwise_plugins.decoders.catalog:Greedy",
    },
)
hosts: "Registry[Host]" = Registry(
    "host",
    {
        "pairwise": "pairwise_plugins.hosts.pairwise:PairwiseHost",
        "crf": "pairwise_plugins.hosts.crf:CrfHost",
        "pointer": "pairwise_plugins.hosts.pointer.host:PointerHost",
        "listwise": "pairwise_plugins.hosts.listwise:ListwiseHost",
        "gnn": "pairwise_plugins.hosts.listwise:GnnHost",
        "seq2seq": "pairwise_plugins.hosts.seq2seq:Seq2SeqHost",
        "random": "pairwise_plugins.hosts.random_order:RandomHost",
        "lapata": "pairwise_plugins.lapata.host:LapataHost",
    },
)

register_encoder, create_encoder, list_encoders = encoders.register, encoders.create, encoders.names
register_decoder, create_decoder, list_decoders = decoders.register, decoders.create, decoders.names
register_host, create_host, list_hosts = hosts.register, hosts.create, hosts.names
