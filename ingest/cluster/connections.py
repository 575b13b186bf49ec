"""The connections to a cluster, where the `kubernetes` client's own would differ from kubectl's."""

import ssl
from typing import Any
from urllib.parse import unquote, urlsplit

import urllib3
from kubernetes.client.rest import RESTClientObject

from ingest.cluster.errors import ClusterError

MOST_IDLE = 256


def pool(configuration: Any) -> urllib3.PoolManager:
    """Takes the `kubernetes` client's Configuration."""
    configuration.connection_pool_maxsize = MOST_IDLE
    try:
        if configuration.proxy:
            _prepare_proxy(configuration)
        manager: urllib3.PoolManager = RESTClientObject(configuration).pool_manager
    except (urllib3.exceptions.HTTPError, ValueError):  # the error's text would repeat the URL, and any password in it
        raise ClusterError(
            "The cluster's proxy cannot be used: the kubeconfig's proxy-url, or else HTTPS_PROXY, must be an "
            "http, https or socks5 URL."
        ) from None
    # The SSL context already holds the client certificate, and threads must not load it again.
    manager.connection_pool_kw.update(ssl_context=_tls(configuration), cert_file=None, key_file=None)
    return manager


def _prepare_proxy(configuration: Any) -> None:
    proxy = urlsplit(configuration.proxy)
    if proxy.scheme == "socks5":  # kubectl lets the proxy look the server's name up, which urllib3 calls socks5h
        configuration.proxy = proxy._replace(scheme="socks5h").geturl()
    elif proxy.scheme in ("http", "https") and proxy.username:
        account = f"{unquote(proxy.username)}:{unquote(proxy.password or '')}"
        configuration.proxy_headers = urllib3.make_headers(proxy_basic_auth=account)


def _tls(configuration: Any) -> ssl.SSLContext:
    """Checks the chain and the host's name as kubectl does.

    From Python 3.13 the default also wants extensions, such as a key identifier, that many clusters' certificates lack.
    """
    context = urllib3.util.create_urllib3_context(cert_reqs=None if configuration.verify_ssl else ssl.CERT_NONE)
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN  # the kubeconfig's authority need not be a root
    if configuration.verify_ssl and not configuration.ssl_ca_cert:
        context.load_default_certs()
    if configuration.cert_file:
        try:
            context.load_cert_chain(configuration.cert_file, configuration.key_file, password="")
        except OSError:
            raise ClusterError(
                "The kubeconfig's client certificate and key cannot be used: they must be a pair, in PEM, "
                "with no passphrase."
            ) from None
    return context
