"""The words that some encoders were trained to find before every text."""

import re
from typing import Any

from tokenizers.processors import TemplateProcessing

from emoray.config.schema import MemberConfig
from emoray.hub import quiet_transformers

# No file of these models names their prefix. Their cards do.
_E5 = re.compile(r"\be5-(small|base|large)(?!-instruct)", re.IGNORECASE)


def with_prefix(tokenizer: Any, member: MemberConfig) -> Any:
    """Make the prefix one of the tokens that it adds, so that plain `transformers` adds it too."""
    prefix = member.prefix
    if prefix is None and member.head == "probe" and _E5.search(member.model):
        prefix = "query:"
    if not prefix:
        return tokenizer
    own, wrapped = (tokenizer(prefix, add_special_tokens=add).input_ids for add in (False, True))
    if set(own) <= set(tokenizer("").input_ids):
        # The base model is a member that has it already.
        return tokenizer
    end = next(at for at in range(len(wrapped), 0, -1) if wrapped[:at][-len(own) :] == own)
    parts = {"before": wrapped[:end], "after": wrapped[end:]}
    tokenizer.backend_tokenizer.post_processor = TemplateProcessing(
        single="before $A after",
        special_tokens=[
            {"id": name, "ids": ids, "tokens": tokenizer.convert_ids_to_tokens(ids)}
            for name, ids in parts.items()
        ],
    )
    # A family's own class would put its usual template back as it loads.
    return quiet_transformers().PreTrainedTokenizerFast(
        tokenizer_object=tokenizer.backend_tokenizer,
        model_max_length=tokenizer.model_max_length,
        **tokenizer.special_tokens_map,
    )
