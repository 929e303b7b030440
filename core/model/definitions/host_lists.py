"""A PostgreSQL URL may list several hosts, each with its own port, which `urlsplit` cannot read.

Such a URL is rewritten to libpq's other spelling, `?host=a,b&port=1,2`, which means the same.
"""

import re

_URL = re.compile(
    r"(?P<user>[^/?]*@)?(?P<hosts>[^/?@]*)(?P<path>/[^?]*)?(\?(?P<query>.*))?", re.DOTALL
)
_SERVER = re.compile(r"(\[(?P<ipv6>[0-9a-fA-F:.]+)\]|(?P<name>[\w.%-]+))(:(?P<port>[0-9]{1,5}))?")
_HOST_OPTION_WITH_PORT = re.compile(r"host=.*[^:]:[0-9]+")


def with_hosts_as_options(rest: str) -> str:
    """Rewrite what follows `postgresql://` if it lists hosts with ports, or else return it as is.

    The list is either libpq's `a:1,b:2/db` or SQLAlchemy's `/db?host=a:1&host=b:2`.
    """
    url = _URL.fullmatch(rest)
    if url is None:
        return rest
    options = [option for option in (url["query"] or "").split("&") if option]
    if re.search(r":.*,|,\[", url["hosts"]):
        listed = url["hosts"].split(",")
    elif not url["hosts"] and any(map(_HOST_OPTION_WITH_PORT.fullmatch, options)):
        listed = [option.removeprefix("host=") for option in options if option.startswith("host=")]
        options = [option for option in options if not option.startswith("host=")]
    else:
        return rest
    servers = [server for server in map(_SERVER.fullmatch, listed) if server]
    if len(servers) < len(listed):
        return rest
    hosts = ",".join(server["ipv6"] or server["name"] for server in servers)
    ports = ",".join(server["port"] or "" for server in servers)
    query = "&".join([f"host={hosts}", f"port={ports}", *options])
    return f"{url['user'] or ''}{url['path'] or '/'}?{query}"
