"""What `set_fit_request` and its like have changed, through scikit-learn's public API."""

from typing import Any

from sklearn import config_context

Requests = dict[str, dict[str, bool | str | None]]


def changed_requests(consumer: Any, fresh: Any) -> Requests:
    """Return the requests of each method where they differ from those of a new instance."""
    own, default = _requests(consumer), _requests(fresh)
    return {method: aliases for method, aliases in own.items() if aliases != default[method]}


def with_requests(consumer: Any, requests: Requests) -> Any:
    """Set the requests again, whether or not routing is enabled now."""
    with config_context(enable_metadata_routing=True):
        for method, aliases in requests.items():
            getattr(consumer, f"set_{method}_request")(**aliases)
    return consumer


def _requests(consumer: Any) -> Requests:
    routing, cls = consumer.get_metadata_routing(), type(consumer)
    methods = [name for name in dir(cls) if hasattr(cls, f"set_{name}_request")]
    return {method: getattr(routing, method).requests for method in methods}
