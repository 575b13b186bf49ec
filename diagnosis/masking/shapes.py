"""Secrets that are recognised without a name: by their shape, or by their place in a URL or a command."""

import re
from collections.abc import Collection

from diagnosis.masking.values import MASK

# Each entry is a word that must be in the lower-cased text, and a pattern. The pattern's first group is kept, and the
# rest of its match is the secret.
_PLACES = (
    ("@", r"(://[^\s:/@\"']*+:)(?!\$[({]|\$[A-Z\d_]+@|\d{1,5}/|\*+@)(?:[^\s/\"'\\]+|[^\s:@\"'\\]++)(?=@)"),
    ("@", r"(://)[\w-]{24,}+(?=@(?![\w-]+\.(?:dfs|blob)\.))"),
    ("hooks.slack", r"(hooks\.slack(?:-gov)?\.com/(?:services|workflows|triggers)/)[\w/-]+"),
    ("/api/webhooks/", r"(discord(?:app)?\.com/api/webhooks/)[\w/-]+"),
    ("sig=", r"(?i)([?&;]sig=)[\w%+/=.-]+"),
    ("signature=", r"(?i)([?&;](?:x-(?:amz|goog)-)?signature=)[\w%+/=.-]+"),
    ("key=", r"([?&]key=)[\w-]{20,}"),
    ("code=", r"([?&]code=)[\w%=.-]{32,}"),  # a key of Azure Functions, or an OAuth code
    ("bearer ", r"(?i)(bearer )(?=[a-z._~+/-]{0,200}\d|[\w.~+/-]{24})[\w.~+/=-]{8,}"),
    # The user name is an email address.
    ("@", r"(://[\w.%+-]{1,80}+@[\w.-]{1,80}+:)(?!\$|\d{1,5}\b)[^\s/\"'\\]+(?=@[\w\[])"),
    ("@tcp(", r"(:)[^\s:\"']{1,200}(?=@tcp\()"),  # Go's MySQL driver
    ("@", r"(jdbc:oracle:\w{1,10}:\w{1,80}/)[^\s@]{1,200}(?=@)"),
    ("@", r"(sqlplus +(?:-\w +)?\w{1,80}/)[^\s@]{1,200}(?=@)"),
    (":5432:", r"(?m)(:5432:[\w*-]{1,80}:[\w*.@-]{1,80}:)\S{1,200}(?=\r?$)"),  # a line of .pgpass
    ("fs.azure.account.key", r"(fs\.azure\.account\.key\.[\w.]{1,120}\W{1,5}?)[\w+/]{40,}=*"),
    # The requests library's auth=("user", "password").
    ("auth", r"((?:auth=|Auth)\( ?[\"'][^\"'\n]{1,80}[\"'], ?[\"'])[^\"'\n]{1,200}"),
    ("_auth", r"([A-Z\d]_AUTH[\"']?[=:] ?[\"']?)\w{1,80}/(?![$\[]|\w+\.[a-z]{2,5}\b)[^\s/\"']++(?!/)"),  # user/password
    # netrc, on one line and on several
    ("password ", r"(machine +[\w-]++\.[\w.:-]++ +password +)\S+"),
    ("login", r"((?:machine +\S{1,200}|default) +login +\S{1,200} +password +)\S+"),
    ("login", r"(?m)(login +\S{1,200}\r?\n[^\n]{0,80}?password +)\S+(?=\r?$)"),
)

_OPTIONS = r"[^\n|;&]{0,200}?"  # other options of the same command
_WORD = r"(?![$-])(?:'[^'\n]{1,200}'|\"[^$\"\n][^\"\n]{0,200}\"|[^\s'\"\\]+)"
_LONG_WORD = r"(?![$-])[\w.+/=-]{20,}+(?![:\w])"
_LOGIN_FLAGS = r"(?:--relogin +|--cloud +|--host[ =]\S{1,200} +){0,3}"
_COMMANDS = (
    ("login", rf"((?:wandb|huggingface-cli|vault) login +{_LOGIN_FLAGS}){_LONG_WORD}"),
    ("login", rf"((?:docker|podman|buildah|skopeo|oras|registry|az|oc) login {_OPTIONS}(?<!\S)-p +){_WORD}"),
    ("--password-stdin", rf"((?:echo|printf) +(?:-n +|['\"]?%s['\"]? +)?){_WORD}(?= *\|{_OPTIONS}--password-stdin)"),
    ("curl ", r"(curl [^\n]{0,200}?(?:-u|--user) +[\"']?[^\s:]{1,200}:)(?!\$)[^\s\"']+"),
    (" -p", rf"(twine upload {_OPTIONS}(?<!\S)-p +){_WORD}"),
    (" -p", rf"(mongo(?:sh|dump|restore|export|import) {_OPTIONS}(?<!\S)-p +){_WORD}"),
    (" -p", rf"(sshpass +-p *){_WORD}"),
    (" -p", rf"(mysql(?:dump|admin)? {_OPTIONS}(?<!\S)-p){_WORD}"),
    ("redis-cli", rf"(redis-cli {_OPTIONS}(?<!\S)-a +){_WORD}"),
    ("lftp ", r"(lftp [^\n]{0,200}?(?<!\S)-u +[\"']?[^\s,]{1,200},)(?!\$)[^\s\"']+"),
    ("smbclient ", r"(smbclient [^\n]{0,200}?(?<!\S)-U *[\"']?[^\s%]{1,200}%)(?!\$)[^\s\"']+"),
    ("config set", rf"(config set +(?:-n|--name) +(?:key|token|password) +(?:-v|--value) +){_WORD}"),
    ("mc alias", rf"(mc alias set +\S{{1,80}} +http\S{{1,200}} +\S{{1,80}} +){_WORD}"),
)

_TOKENS = (
    ("fft_", r"()fft_[0-9a-f]{48}"),  # our own API tokens
    ("whsec_", r"()whsec_[A-Za-z0-9+/]{24,}=*"),
    ("hf_", r"()hf_[A-Za-z0-9]{30,}"),
    ("gh", r"()gh[pousr]_[A-Za-z0-9]{30,}"),
    ("github_pat_", r"()github_pat_\w{30,}"),
    ("glpat-", r"()glpat-[\w-]{20,}"),
    ("xox", r"()xox[a-z]-[\w-]{10,}"),
    ("xapp-", r"()xapp-\d-[\w-]{10,}"),
    ("akia", r"()AKIA[A-Z0-9]{16}"),
    ("asia", r"()ASIA[A-Z0-9]{16}"),
    ("aiza", r"()AIza[\w-]{35,}"),
    ("ya29.", r"()ya29\.[\w.-]{20,}"),
    ("gocspx-", r"()GOCSPX-[\w-]{20,}"),
    ("sk-", r"()sk-(?<![a-z]sk-)(?:(?:proj|ant|svcacct|admin|or)-[\w-]{20,}|[A-Za-z0-9]{32,})"),
    ("wandb_v1_", r"()wandb_v1_\w{20,}"),
    ("nvapi-", r"()nvapi-[\w-]{30,}"),
    ("dapi", r"()dapi[0-9a-f]{32}"),
    ("pypi-age", r"()pypi-AgE[\w-]{30,}"),
    ("eyj", r"()eyJ(?<![\w-]eyJ)[\w-]{8,}+\.[\w-]{8,}+(?:\.[\w-]*+)?"),
    ("gsk_", r"()gsk_[A-Za-z0-9]{40,}"),
    ("lsv2_", r"()lsv2_[a-z]{2}_\w{32,}"),
    ("r8_", r"()r8_(?<![A-Za-z0-9]r8_)[A-Za-z0-9]{37,}"),
    ("npm_", r"()npm_[A-Za-z0-9]{36,}"),
    ("dckr_pat_", r"()dckr_pat_[\w-]{20,}"),
    ("hvs.", r"()hvs\.[\w-]{24,}"),
)

_SHAPES = (*_PLACES, *_COMMANDS, *_TOKENS)
WORDS = tuple(word for word, _ in _SHAPES)


def hide(text: str, present: Collection[str]) -> str:
    """Masks each secret of a known shape. `present` holds the WORDS that the text contains."""
    for word, pattern in _SHAPES:
        if word in present:
            text = re.sub(pattern, rf"\1{MASK}", text, flags=re.ASCII)
    return text


def ends_in_a_secret(phrase: str) -> bool:
    matches = (found for word, pattern in _SHAPES if word in phrase for found in re.finditer(pattern, phrase))
    return any(found.end() == len(phrase) for found in matches)
