"""Drafts a first config from sample events.

A config gets shared and its labels get published. So no field that looks personal or secret is used, and the only
values that are copied are the names of arms and of kinds of event.
"""

from streamer.draft.outline import Draft, draft_config

__all__ = ["Draft", "draft_config"]
