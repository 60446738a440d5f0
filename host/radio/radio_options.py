"""What `--radio` and `--protocol` imply for the settings."""

from ..config.settings import Settings
from ..errors import FieldsideError
from .failsafe import apply_failsafe_caps
from .fira_output import apply_simulator_defaults, is_simulator_url


def apply_radio_options(settings: Settings, url: str, protocol: str | None) -> Settings:
    """Return `settings` for the robots at `url`: a simulator's, a club's own, or flashed ones."""
    if is_simulator_url(url):
        if protocol is not None:
            raise FieldsideError(f"--protocol needs a serial port or udp://HOST:PORT, got {url}")
        return apply_simulator_defaults(settings, url)
    if protocol is not None:
        return apply_failsafe_caps(settings, protocol)
    if url.lower().startswith("udp:"):
        raise FieldsideError(f"{url} is for your own firmware; give --protocol text, or a hook")
    return settings
