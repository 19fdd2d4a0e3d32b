"""Where a user's keys and logins are kept."""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress

from omd_contracts.secrets import is_secret_file

from ._places import links_in, user_home

_IN_HOME = """
    .ssh .gnupg .password-store .pki .1password .age .local/share/keyrings .local/share/kwalletd
    .aws .azure .kube .oci .boto .gsutil .aliyun .fly .databrickscfg .docker/config.json
    .terraform.d/credentials.tfrc.json .terraformrc .pulumi/credentials.json .wrangler/config
    .git-credential-cache .cache/git/credential .subversion/auth .gem/credentials
    .cargo/credentials .cargo/credentials.toml .composer/auth.json .m2/settings-security.xml
    .cache/huggingface/token .cache/huggingface/stored_tokens .huggingface/token .kaggle
    .bash_history .zsh_history .psql_history .mysql_history .local/share/fish/fish_history
    .mozilla .librewolf .thunderbird .var/app snap/firefox snap/chromium snap/brave
    .claude.json .claude/.credentials.json .codex/auth.json .copilot/config.json .mcp-auth
    .claude.json.backup .claude/backups
    .gemini/oauth_creds.json .gemini/mcp-oauth-tokens.json .gemini/.env .qwen/oauth_creds.json
    .local/share/opencode/auth.json .pi/agent/auth.json .cline/data/secrets.json
    .agentmemory/.env .agentmemory/secret
    Library/Keychains Library/Cookies Library/Safari
"""
# Below ~/.config, and below ~/Library/Application Support on macOS.
_IN_SETTINGS = """
    gcloud doctl hcloud rclone op sops configstore netlify .wrangler containers/auth.json
    gh/hosts.yml hub glab-cli git/credentials pypoetry/auth.toml composer/auth.json
    google-chrome google-chrome-beta chromium BraveSoftware microsoft-edge vivaldi opera mozilla
    Google/Chrome Firefox Slack discord Signal 1Password Bitwarden keepassxc
    github-copilot cursor/auth.json Cursor/User/globalStorage Code/User/globalStorage
"""
_IN_RUNTIME = "gnupg keyring gcr ssh-agent.socket openssh_agent containers/auth.json bus systemd"
# Variables that move a store, and the secret part of what they name.
_MOVED_BY = {
    "SSH_AUTH_SOCK": "",
    "GNUPGHOME": "",
    "PASSWORD_STORE_DIR": "",
    "AWS_SHARED_CREDENTIALS_FILE": "",
    "AZURE_CONFIG_DIR": "",
    "CLOUDSDK_CONFIG": "",
    "GOOGLE_APPLICATION_CREDENTIALS": "",
    "KUBECONFIG": "",
    "NETRC": "",
    "PGPASSFILE": "",
    "DOCKER_CONFIG": "/config.json",
    "GH_CONFIG_DIR": "/hosts.yml",
    "CARGO_HOME": "/credentials.toml",
    "CLAUDE_CONFIG_DIR": "/.credentials.json",
    "CODEX_HOME": "/auth.json",
}


def user_credentials(environ: Mapping[str, str]) -> list[str]:
    """The stores that exist now, and the links in them, which dotfile managers leave."""
    candidates = dict.fromkeys(_candidates(environ))
    found = [path for path in candidates if os.access(path, os.F_OK, effective_ids=True)]
    # A link may also lead to a whole folder of ordinary files, such as a Nix store path.
    return [*found, *filter(os.path.isfile, links_in(found))]


def _candidates(environ: Mapping[str, str]) -> Iterator[str]:
    home = user_home(environ)
    runtime = environ.get("XDG_RUNTIME_DIR") or f"/run/user/{os.getuid()}"
    for folder, names in (
        (home, _IN_HOME),
        (f"{home}/.config", _IN_SETTINGS),
        (environ.get("XDG_CONFIG_HOME", ""), _IN_SETTINGS),
        (f"{home}/Library/Application Support", _IN_SETTINGS),
        (runtime, _IN_RUNTIME),
    ):
        if os.path.isabs(folder) and os.path.isdir(folder):
            yield from (f"{folder}/{name}" for name in names.split())
    for variable, part in _MOVED_BY.items():
        named = environ.get(variable, "").split(os.pathsep)
        yield from (path + part for path in named if os.path.isabs(path) and path != os.devnull)
    # These let a program type as the user, so they are hidden even where sockets are not guarded.
    yield from ("/run/screen", "/tmp/.X11-unix")
    yield f"{environ.get('TMUX_TMPDIR') or '/tmp'}/tmux-{os.getuid()}"
    yield from filter(os.path.isabs, environ.get("TMUX", "").split(",")[:1])
    with suppress(OSError), os.scandir(home) as entries:
        yield from (e.path for e in entries if is_secret_file(e.name) and e.is_file())
