"""EnsemblePair (equation 3), for any members: their logits add and train under one loss."""

from collections.abc import Mapping, Sequence
from typing import Any, cast

import torch
from torch import Tensor, nn

from pairwise_plugins.encoders.base import (
    Contexts,
    PairEncoder,
    PairEncoding,
    Paragraphs,
    create_with_defaults,
    encode,
    encode_selected,
)
from pairwise_plugins.errors import OptionError
from pairwise_plugins.support.files import StrPath
from pairwise_plugins.support.options import check_choice, check_known
from pairwise_plugins.support.wrong_objects import wrong_object

Member = str | Mapping[str, Any] | PairEncoder


class Ensemble(PairEncoder):
    """Members are names, `{"name", "options"}` mappings or encoders. Their vectors are joined and projected.

    `backbone` is one for all members or a list of one each. Other keywords go to every member that is built
    here, and `member_defaults` to those that have such an option.
    """

    checks_own_options = True

    def __init__(
        self,
        members: Sequence[Member],
        *,
        backbone: StrPath | Sequence[StrPath] | None = None,
        learned_weights: bool = False,
        outputs: Sequence[str] = (),
        member_defaults: Mapping[str, Any] | None = None,
        **shared: Any,
    ) -> None:
        super().__init__(outputs)
        check_choice("learned_weights", learned_weights, (True, False))
        if not isinstance(members, list | tuple) or not members:
            raise wrong_object("members must be a list of at least one encoder", members)
        if not isinstance(member_defaults, Mapping | None):
            raise OptionError(f"member_defaults must be a table of options, not {member_defaults!r}")
        backbones = backbone if isinstance(backbone, list | tuple) else [backbone] * len(members)
        if len(backbones) != len(members):
            raise OptionError(
                f"got {len(backbones)} backbones for {len(members)} members; give one, or one each"
            )
        defaults = {**(member_defaults or {}), "outputs": self.outputs}
        built = [
            build_member(member, shared if own is None else {**shared, "backbone": own}, defaults)
            for member, own in zip(members, backbones, strict=True)
        ]
        self.members = cast(Sequence[PairEncoder], nn.ModuleList(built))
        self.weights = nn.Parameter(torch.ones(len(built))) if learned_weights else None
        self.is_local = all(member.is_local for member in built)
        self.has_logits = any(member.has_logits for member in built)
        self.reads_context = any(member.reads_context for member in built)
        sizes = [member.hidden_size for member in built]
        self.hidden_size = max(sizes)
        self.projections = nn.ModuleDict(
            {output: nn.Linear(sum(sizes), self.hidden_size) for output in self.outputs}
        )

    def forward(self, paragraphs: Paragraphs, contexts: Contexts | None = None) -> PairEncoding:
        """Encode the batch with every member."""
        encodings = [encode(member, paragraphs, contexts) for member in self.members]
        combined = self._add(encodings)
        for output, projection in self.projections.items():
            joined = torch.cat([getattr(encoding, output) for encoding in encodings], dim=-1)
            setattr(combined, output, projection(joined))
        return combined

    def selected_logits(
        self, paragraphs: Paragraphs, selected: Tensor, contexts: Contexts | None = None
    ) -> PairEncoding:
        """Encode only the pairs where `selected` [B,N,N] is true."""
        return self._add([encode_selected(member, paragraphs, selected, contexts) for member in self.members])

    def saved_spec(self) -> dict[str, Any]:
        """Every member is written out in full, with whatever it took from the shared options."""
        members = [*map(member_spec, self.members)]
        options = {"members": members, "learned_weights": self.weights is not None, "outputs": self.outputs}
        return {"name": super().saved_spec()["name"], "options": options}

    def _add(self, encodings: list[PairEncoding]) -> PairEncoding:
        logits = torch.stack([encoding.logits for encoding in encodings], dim=-1)
        cuts = [encoding.truncated for encoding in encodings if encoding.truncated is not None]
        return PairEncoding(
            (logits if self.weights is None else logits * self.weights).sum(-1),
            encodings[0].mask,
            truncated=torch.stack(cuts).any(0) if cuts else None,
        )


def member_spec(member: PairEncoder) -> dict[str, Any]:
    """A member's name and options, less its outputs, which it takes from the encoder around it."""
    spec = member.saved_spec()
    return spec | {"options": {key: value for key, value in spec["options"].items() if key != "outputs"}}


def build_member(member: Member, shared: Mapping[str, Any], defaults: Mapping[str, Any]) -> PairEncoder:
    """An encoder to go inside another, with the `shared` options and those `defaults` that it has."""
    if isinstance(member, PairEncoder):
        if shared:
            raise OptionError(f"{', '.join(shared)} cannot apply to a member that is already built")
        encoder = member
    else:
        spec: Mapping[str, Any] = member if isinstance(member, Mapping) else {"name": member}
        if not isinstance(spec.get("name"), str) or not isinstance(spec.get("options", {}), Mapping):
            raise wrong_object('a member is a name, {"name", "options"} or an encoder', member)
        check_known(spec, ("name", "options"), "an ensemble's member")
        encoder = create_with_defaults(spec["name"], {**spec.get("options", {}), **shared}, defaults)
    if set(encoder.outputs) != set(defaults["outputs"]):
        raise OptionError(
            f"an encoder inside this one must be built with outputs={list(defaults['outputs'])}"
        )
    return encoder
