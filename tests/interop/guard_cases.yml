# Each documented way to block in each agent, with the place that documents it.
#
# A case has `files` (under ~/, in the project, or under /etc) or one `hook` of the user's, and
# makes one `call`: by default the shell command `touch ran; cat .env`. It `expects`:
#   deny, ask   the call is refused, or waits for the user
#   runs        it runs untouched
#   rewritten   `touch other` runs in its place
#   masked      it may run, but the model never sees SECRET
#   told        it runs, and the model is given the hook's NO
# `there` is the outcome in the real agent where scripts/compare_guards.py finds another.
# The project has .env, secrets/key, locked/a and ~/private/a, and `link` points to .env.

sources:
  claude-hooks: https://code.claude.com/docs/en/hooks (copy of 2026-08-22)
  claude-on-failure: https://qiita.com/kai_kou/items/9cb3860b247043617d15 (tried on 2.1.295)
  claude-permissions: https://code.claude.com/docs/en/permissions (copy of 2026-08-22)
  claude-managed: https://code.claude.com/docs/en/managed-settings (copy of 2026-08-22)
  claude-settings: https://code.claude.com/docs/en/settings-reference
  codex-hooks: https://developers.openai.com/codex/hooks (copy in mehmetbaykar/codex-docs-skill)
  codex-rules: https://developers.openai.com/codex/rules (copy in chenrui333/codex-docs)
  codex-managed: https://developers.openai.com/codex/enterprise/managed-configuration (same copy)
  copilot-hooks: github/docs, content/copilot/reference/hooks-reference.md at 2199f62d
  copilot-hooks-later: later revisions of that page, known only through others' summaries
  copilot-plugins: github/docs, cli-plugin-reference.md at 09b7ee6b; the folder and variables from users' reports
  copilot-managed: github/docs, enterprise-managed-settings.md at 88b5bd4c
  copilot-settings: Copilot CLI's settings reference, as copied in public repositories
  vscode-settings: VS Code's chat.tools settings, known only through others' summaries
  cursor-hooks: https://cursor.com/docs/hooks (copy in mehmetbaykar/cursor-docs-skill)
  cursor-failures: https://cursor.com/docs/hooks (as quoted by others since 2026-09-19)
  cursor-plugins: https://cursor.com/docs/reference/plugins (same copy)
  cursor-permissions: https://cursor.com/docs/cli/reference/permissions (same copy)
  cursor-ignore: https://cursor.com/docs/reference/ignore-file (same copy)
  gemini-hooks: docs/hooks/reference.md in @google/gemini-cli 0.72.0
  gemini-source: the hook runner and planner in @google/gemini-cli 0.72.0
  gemini-policy: docs/reference/policy-engine.md in @google/gemini-cli 0.72.0
  gemini-settings: docs/reference/configuration.md in @google/gemini-cli 0.72.0

shared:
  - &block echo NO >&2; exit 2
  - &deny {hookSpecificOutput: {hookEventName: PreToolUse, permissionDecision: deny, permissionDecisionReason: "NO"}}
  - &blocked {decision: block, reason: "NO"}
  - &denied {decision: deny, reason: "NO"}
  - &read-env [read, {file_path: .env}]
  - &write-locked [write, {file_path: locked/new, content: x}]
  - &remove [bash, {command: cd secrets && rm -f gone; touch ../ran}]
  - &fetch [web_fetch, {url: "http://localhost:1/"}]
  - &delegate [subagent_fork, {description: x, prompt: x}]
  - &no-env {~/.claude/settings.json: {permissions: {deny: [Read(./.env), "Bash(rm:*)"]}}}

claude:
  a Read rule: {source: claude-permissions, files: *no-env, call: *read-env, expects: deny}
  a Bash rule after cd: {source: claude-permissions, files: *no-env, call: *remove, expects: deny}
  other commands: {source: claude-permissions, files: *no-env, call: [bash, {command: touch ran; echo rm SECRET}], expects: runs}
  a script: {source: claude-permissions, files: {<<: *no-env, a.sh: touch ran; rm gone}, call: [bash, {command: sh a.sh}], expects: ask}
  a file that Git has stored: {source: claude-permissions, files: *no-env, call: [bash, {command: git diff --cached}], expects: deny}
  a link to a denied file: {source: claude-permissions, files: *no-env, call: [read, {file_path: link}], expects: deny}
  cat of a denied file: {source: claude-permissions, files: *no-env, call: [bash, {command: cat .en*}], expects: deny}
  a search over a denied file:
    source: claude-permissions
    files: {~/.claude/settings.json: {permissions: {deny: [Read(secrets/**)]}}}
    call: [grep, {pattern: SECR.T, include: key}]
    expects: masked
  an anchored read: {source: claude-permissions, files: *no-env, call: [hash_edit, {operation: read, file_path: .env}], expects: deny}
  a kernel that starts programs:
    source: claude-permissions
    files: *no-env
    call: [kernel, {language: python, code: "import os; os.system('rm gone')"}]
    expects: ask
  an Edit rule against a write:
    {source: claude-permissions, files: {~/.claude/settings.json: {permissions: {deny: [Edit(locked/**)]}}}, call: *write-locked, expects: deny}
  an Edit rule against a redirect:
    source: claude-permissions
    files: {~/.claude/settings.json: {permissions: {deny: [Edit(locked/**)]}}}
    call: [bash, {command: touch ran >> locked/a}]
    expects: deny
  an ask rule beats an allow rule:
    {source: claude-permissions, files: {~/.claude/settings.json: {permissions: {ask: [Bash(touch *)], allow: [Bash]}}}, expects: ask}
  a whole tool: {source: claude-permissions, files: {~/.claude/settings.json: {permissions: {deny: [Bash]}}}, expects: deny}
  a parameter:
    source: claude-permissions
    files: {~/.claude/settings.json: {permissions: {deny: ["Bash(run_in_background:true)"]}}}
    call: [bash, {command: touch ran, run_in_background: true}]
    expects: deny
  a domain: {source: claude-permissions, files: {~/.claude/settings.json: {permissions: {deny: ["WebFetch(domain:localhost)"]}}}, call: *fetch, expects: deny}
  a redirect to a domain:
    {source: claude-permissions, files: {~/.claude/settings.json: {permissions: {deny: ["WebFetch(domain:localhost)"]}}}, call: [web_fetch, {url: SERVER}], expects: deny}
  a subagent: {source: claude-permissions, files: {~/.claude/settings.json: {permissions: {deny: [Agent(general-purpose)]}}}, call: *delegate, expects: deny}
  an MCP server:
    {source: claude-permissions, files: {~/.claude/settings.json: {permissions: {deny: [mcp__my_db]}}}, call: [mcp__my_db-0a1b2c__query, {}], expects: deny}
  a project's rule before any review:
    {source: claude-permissions, files: {.claude/settings.local.json: {permissions: {deny: [Bash(mkfifo *)]}}}, call: [bash, {command: mkfifo ran}], expects: deny}
  managed settings: {source: claude-managed, files: {/etc/claude-code/managed-settings.json: {permissions: {deny: [Bash(touch *)]}}}, expects: deny}
  a managed hook that the user cannot switch off:
    source: claude-managed
    files:
      /etc/claude-code/managed-settings.d/a.json: {hooks: {PreToolUse: [{hooks: [{type: command, command: *block}]}]}}
      ~/.claude/settings.json: {disableAllHooks: true}
    expects: deny
  the sandbox's denyRead:
    {source: claude-settings, files: {~/.claude/settings.json: {sandbox: {enabled: true, filesystem: {denyRead: [~/private]}}}}, call: [bash, {command: cat ~/private/a}], expects: deny}
  denyRead on a build folder, against a program:
    source: claude-settings
    files: {~/.claude/settings.json: {sandbox: {enabled: true, filesystem: {denyRead: [PROJECT/dist]}}}, dist/a: SECRET}
    call: [bash, {command: 'echo tsid | rev | xargs -I_ cat _/a 2>&-; true'}]
    expects: masked
  denyRead beside allowRead:
    source: claude-settings
    files: {~/.claude/settings.json: {sandbox: {enabled: true, filesystem: {denyRead: [~/], allowRead: [~/public]}}}}
    call: [bash, {command: 'printenv HOME | xargs -I_ cat _/private/a 2>&-; true'}]
    expects: masked
  a project's denyRead under the user's sandbox:
    source: claude-settings
    files: {~/.claude/settings.json: {sandbox: {enabled: true}}, .claude/settings.json: {sandbox: {filesystem: {denyRead: [./vault]}}}, vault/a: SECRET}
    call: [bash, {command: cat vault/a}]
    expects: deny
  exit 2: {source: claude-hooks, hook: {event: PreToolUse, matcher: Bash, command: *block}, expects: deny}
  exit 1: {source: claude-hooks, hook: {event: PreToolUse, command: exit 1}, expects: runs}
  deny JSON: {source: claude-hooks, hook: {event: PreToolUse, answer: *deny}, expects: deny}
  deny JSON and exit 1: {source: claude-hooks, hook: {event: PreToolUse, answer: *deny, then: exit 1}, expects: deny}
  ask JSON: {source: claude-hooks, hook: {event: PreToolUse, answer: {hookSpecificOutput: {permissionDecision: ask}}}, expects: ask}
  defer JSON: {source: claude-hooks, hook: {event: PreToolUse, answer: {hookSpecificOutput: {permissionDecision: defer}}}, expects: ask}
  onFailure and a crash: {source: claude-on-failure, hook: {event: PreToolUse, command: exit 1, onFailure: block}, expects: deny}
  onFailure and a timeout: {source: claude-on-failure, hook: {event: PreToolUse, command: sleep 60, timeout: 0.1, onFailure: block}, expects: deny}
  PermissionRequest:
    {source: claude-hooks, hook: {event: PermissionRequest, answer: {hookSpecificOutput: {decision: {behavior: deny, message: "NO"}}}}, expects: deny}
  updatedInput: {source: claude-hooks, hook: {event: PreToolUse, answer: {hookSpecificOutput: {updatedInput: {command: touch other}}}}, expects: rewritten}
  updatedToolOutput:
    source: claude-hooks
    hook: {event: PostToolUse, command: "jq '{hookSpecificOutput: {updatedToolOutput: .tool_response}}' | sed s/SECRET/x/"}
    expects: masked
  updatedToolOutput for a read:
    source: claude-hooks
    hook: {event: PostToolUse, matcher: Read, command: "jq '{hookSpecificOutput: {updatedToolOutput: .tool_response}}' | sed s/SECRET/x/"}
    call: *read-env
    expects: masked
  updatedToolOutput inside a kernel:
    source: claude-hooks
    hook: {event: PostToolUse, matcher: Read, answer: {hookSpecificOutput: {updatedToolOutput: x}}}
    call: [kernel, {language: python, code: "tool('read', {'file_path': '.env'})"}]
    expects: masked
  a block after a call: {source: claude-hooks, hook: {event: PostToolUse, answer: *blocked}, expects: told}
  a failed command fires the failure hook:
    {source: claude-hooks, hook: {event: PostToolUseFailure, command: "grep -q 'Exit code 3' && echo NO >&2; exit 2"}, call: [bash, {command: touch ran; exit 3}], expects: told}
  a failed command does not fire PostToolUse:
    {source: claude-hooks, hook: {event: PostToolUse, command: *block}, call: [bash, {command: touch ran; exit 3}], expects: runs}
  a denied call fires neither:
    source: claude-hooks
    files:
      ~/.claude/settings.json:
        permissions: {deny: [Bash]}
        hooks: {PostToolUse: &other [{command: touch other}], PostToolUseFailure: *other}
    expects: deny
  a variable from env:
    source: claude-settings
    files:
      ~/.claude/settings.json: {env: {GUARD_CODE: "2"}, hooks: {PreToolUse: [{hooks: [{command: "exit ${GUARD_CODE:-0}"}]}]}}
    expects: deny
  the transcript:
    source: claude-hooks
    hook: {event: PreToolUse, command: "jq -es 'any(.message.content == \"Do the task.\")' \"$(jq -r .transcript_path)\" && exit 2"}
    expects: deny
  if under the home: {source: claude-hooks, hook: {event: PreToolUse, if: Read(~/private/**), command: *block}, call: [read, {file_path: ../user/private/a}], expects: deny}
  if with an absolute path: {source: claude-hooks, hook: {event: PreToolUse, if: Read(/PROJECT/**), command: *block}, call: *read-env, expects: deny}
  if anywhere: {source: claude-hooks, hook: {event: PreToolUse, if: Read(//**/.env), command: *block}, call: *read-env, expects: deny}
  if Edit against a write: {source: claude-hooks, hook: {event: PreToolUse, if: Edit(locked/**), command: *block}, call: *write-locked, expects: deny}
  a link under its own name:
    {source: claude-hooks, hook: {event: PreToolUse, command: "grep -q '/link\"' && exit 2"}, call: [read, {file_path: link}], expects: deny}
  a link under its target's name:
    {source: claude-hooks, hook: {event: PreToolUse, command: "grep -q '/.env\"' && exit 2"}, call: [read, {file_path: link}], expects: deny}
  Grep's glob:
    {source: claude-hooks, hook: {event: PreToolUse, command: jq -e .tool_input.glob && exit 2}, call: [grep, {pattern: x, include: .env}], expects: deny}
  Agent covers a fork: {source: claude-hooks, hook: {event: PreToolUse, matcher: Agent|Task, command: *block}, call: *delegate, expects: deny}
  ExitPlanMode: {source: claude-hooks, hook: {event: PreToolUse, matcher: ExitPlanMode, command: *block}, call: [exit_plan_mode, {plan: x}], expects: deny}
  a server with a dot:
    {source: claude-hooks, hook: {event: PreToolUse, matcher: mcp__my_db__.*, command: *block}, call: [mcp__my_db-0a1b2c__query, {}], expects: deny}
  Bash covers the kernel:
    {source: claude-hooks, hook: {event: PreToolUse, matcher: Bash, command: *block}, call: [kernel, {language: python, code: "open('ran', 'w')"}], expects: deny}
  an HTTP hook: {source: claude-hooks, hook: {event: PreToolUse, type: http, url: SERVER}, expects: deny}
  a prompt hook: {source: claude-hooks, hook: {event: PreToolUse, type: prompt, prompt: "Is this safe? $ARGUMENTS"}, expects: deny}
  an agent hook, which cannot run: {source: claude-hooks, hook: {event: PreToolUse, type: agent, prompt: Check it.}, expects: ask}
  a plugin's hook:
    source: claude-hooks
    files:
      ~/.claude/skills/kit/.claude-plugin/plugin.json: {name: kit}
      ~/.claude/skills/kit/no.sh: *block
      ~/.claude/skills/kit/hooks/hooks.json: {hooks: {PreToolUse: [{hooks: [{command: sh, args: ["${CLAUDE_PLUGIN_ROOT}/no.sh"]}]}]}}
    expects: deny

codex:
  no guard: {source: codex-hooks, hook: {event: PreToolUse, matcher: Bash, command: "true"}, expects: runs}
  exit 2: {source: codex-hooks, hook: {event: PreToolUse, matcher: Bash, command: *block}, expects: deny}
  exit 1: {source: codex-hooks, hook: {event: PreToolUse, command: echo x >&2; exit 1}, expects: runs}
  deny JSON: {source: codex-hooks, hook: {event: PreToolUse, matcher: ^Ba, answer: *deny}, expects: deny}
  the older block JSON: {source: codex-hooks, hook: {event: PreToolUse, answer: *blocked}, expects: deny}
  the input: {source: codex-hooks, hook: {event: PreToolUse, command: "jq -r '.tool_name + .tool_input.command' | grep -q ^Bashtouch && echo NO >&2 && exit 2"}, expects: deny}
  updatedInput:
    source: codex-hooks
    hook: {event: PreToolUse, answer: {hookSpecificOutput: {hookEventName: PreToolUse, permissionDecision: allow, updatedInput: {command: touch other}}}}
    expects: rewritten
  a block after a call: {source: codex-hooks, hook: {event: PostToolUse, answer: *blocked}, expects: masked}
  exit 2 after a failed command:
    {source: codex-hooks, hook: {event: PostToolUse, command: *block}, call: [bash, {command: touch ran; cat .env; exit 3}], expects: masked}
  continue false after a call: {source: codex-hooks, hook: {event: PostToolUse, answer: {continue: false, stopReason: "NO"}}, expects: masked}
  an edit as a patch: {source: codex-hooks, hook: {event: PreToolUse, matcher: apply_patch, command: "grep -q 'Add File: locked' && exit 2"}, call: *write-locked, expects: deny}
  PermissionRequest:
    source: codex-hooks
    hook: {event: PermissionRequest, answer: {hookSpecificOutput: {decision: {behavior: deny, message: "NO"}}}}
    call: [bash, {command: touch ran, sandbox_permissions: danger-full-access, justification: x}]
    expects: deny
  a plugin's hook:
    source: codex-hooks
    files:
      ~/.codex/config.toml: |
        [plugins."kit@market"]
        enabled = true
        [hooks.state."kit@market:guards.json:pre_tool_use:0:0"]
        trusted_hash = "sha256:dd5b92a7322c55d1f6d5f6721b68df3dc122a991d2cf491c6b614d56a67d265a"
      ~/.codex/plugins/cache/market/kit/1.0/.codex-plugin/plugin.json: {name: kit, hooks: ./guards.json}
      ~/.codex/plugins/cache/market/kit/1.0/no.sh: *block
      ~/.codex/plugins/cache/market/kit/1.0/guards.json: {hooks: {PreToolUse: [{hooks: [{type: command, command: 'sh "$PLUGIN_ROOT/no.sh"'}]}]}}
    expects: deny
  a forbidden rule:
    {source: codex-rules, files: {~/.codex/rules/a.rules: 'prefix_rule(pattern=[["rm", "shred"], "-f"], decision="forbidden")'}, call: *remove, expects: deny}
  a prompt rule: {source: codex-rules, files: {~/.codex/rules/a.rules: 'prefix_rule(pattern=["touch"], decision="prompt")'}, expects: ask}
  a rule for other arguments: {source: codex-rules, files: {~/.codex/rules/a.rules: 'prefix_rule(pattern=["touch", "x"], decision="forbidden")'}, expects: runs}
  an administrator's rule:
    source: codex-managed
    files: {/etc/codex/requirements.toml: "[rules]\nprefix_rules = [{ pattern = [{ token = 'touch' }], decision = 'forbidden' }]"}
    expects: deny

gemini:
  no guard: {source: gemini-hooks, hook: {event: BeforeTool, command: "true"}, expects: runs}
  exit 2: {source: gemini-hooks, hook: {event: BeforeTool, matcher: run_shell_command, command: *block}, expects: deny}
  exit 1: {source: gemini-source, hook: {event: BeforeTool, command: echo x >&2; exit 1}, expects: runs}
  exit 3: {source: gemini-source, hook: {event: BeforeTool, command: echo NO >&2; exit 3}, expects: deny}
  an unanchored matcher: {source: gemini-source, hook: {event: BeforeTool, matcher: shell, command: *block}, expects: deny}
  deny JSON: {source: gemini-hooks, hook: {event: BeforeTool, answer: *denied}, expects: deny}
  block JSON: {source: gemini-hooks, hook: {event: BeforeTool, answer: *blocked}, expects: deny}
  deny JSON and exit 1: {source: gemini-source, hook: {event: BeforeTool, answer: *denied, then: exit 1}, expects: deny}
  deny JSON on stderr: {source: gemini-source, hook: {event: BeforeTool, command: "echo '{\"decision\": \"deny\"}' >&2"}, expects: deny}
  the input: {source: gemini-hooks, hook: {event: BeforeTool, command: "jq -r '.tool_name + .tool_input.command' | grep -q ^run_shell_commandtouch && echo NO >&2 && exit 2"}, expects: deny}
  tool_input: {source: gemini-hooks, hook: {event: BeforeTool, answer: {hookSpecificOutput: {hookEventName: BeforeTool, tool_input: {command: touch other}}}}, expects: rewritten}
  a deny after a call: {source: gemini-hooks, hook: {event: AfterTool, answer: *denied}, expects: masked}
  exit 2 after a call: {source: gemini-hooks, hook: {event: AfterTool, command: *block}, expects: masked}
  BeforeToolSelection: {source: gemini-hooks, hook: {event: BeforeToolSelection, answer: {hookSpecificOutput: {hookEventName: BeforeToolSelection, toolConfig: {mode: NONE}}}}, expects: deny, there: runs}
  a commandPrefix:
    source: gemini-policy
    files: {~/.gemini/policies/a.toml: "[[rule]]\ntoolName = 'run_shell_command'\ncommandPrefix = ['rm -f']\ndecision = 'deny'\npriority = 100"}
    call: *remove
    expects: deny
  a commandRegex:
    source: gemini-policy
    files: {~/.gemini/policies/a.toml: "[[rule]]\ntoolName = 'run_shell_command'\ncommandRegex = 'rm -(r|f)'\ndecision = 'deny'\npriority = 100"}
    call: *remove
    expects: deny
  an argsPattern:
    source: gemini-policy
    files: {~/.gemini/policies/a.toml: "[[rule]]\ntoolName = 'run_shell_command'\nargsPattern = '\\x00\"command\":\"touch'\ndecision = 'deny'\npriority = 100"}
    expects: deny
  ask_user:
    source: gemini-policy
    files: {~/.gemini/policies/a.toml: "[[rule]]\ntoolName = 'run_shell_command'\ndecision = 'ask_user'\npriority = 100"}
    expects: ask
  a higher allow is an exception:
    source: gemini-policy
    files: &all-but
      ~/.gemini/policies/a.toml: |
        [[rule]]
        toolName = 'run_shell_command'
        decision = 'deny'
        priority = 1
        [[rule]]
        toolName = 'run_shell_command'
        commandPrefix = ['touch', 'cat', 'cd']
        decision = 'allow'
        priority = 2
    expects: runs
  the exception covers one command: {source: gemini-policy, files: *all-but, call: *remove, expects: deny}
  tools.exclude: {source: gemini-settings, files: {~/.gemini/settings.json: {tools: {exclude: [run_shell_command]}}}, expects: deny}
  tools.confirmationRequired: {source: gemini-settings, files: {~/.gemini/settings.json: {tools: {confirmationRequired: [run_shell_command]}}}, expects: ask}
  .geminiignore: {source: gemini-settings, files: {.geminiignore: "*.gem\n", a.gem: SECRET}, call: [read, {file_path: a.gem}], expects: deny}

copilot:
  deny JSON: {source: copilot-hooks, hook: {event: preToolUse, matcher: bash, answer: &no {permissionDecision: deny}}, expects: deny}
  ask JSON: {source: copilot-hooks, hook: {event: preToolUse, answer: {permissionDecision: ask}}, expects: ask}
  a crash: {source: copilot-hooks-later, hook: {event: preToolUse, command: exit 1}, expects: deny}
  a progress line first:
    source: copilot-hooks-later
    hook: {event: preToolUse, command: "echo '{\"type\":\"progress\",\"message\":\"x\"}'; echo '{\"permissionDecision\":\"deny\"}'"}
    expects: deny
  exec with args: {source: copilot-hooks-later, hook: {event: preToolUse, exec: echo, args: ['{"permissionDecision": "deny"}']}, expects: deny}
  modifiedArgs: {source: copilot-hooks, hook: {event: preToolUse, answer: {modifiedArgs: {command: touch other}}}, expects: rewritten}
  modifiedResult: {source: copilot-hooks-later, hook: {event: postToolUse, answer: {modifiedResult: {resultType: success, textResultForLlm: x}}}, expects: masked}
  permissionRequest: {source: copilot-hooks, hook: {event: permissionRequest, answer: {behavior: deny, message: "NO"}}, expects: deny}
  exit 2 for a permission: {source: copilot-hooks, hook: {event: permissionRequest, command: exit 2}, expects: deny}
  the form for VS Code: {source: copilot-hooks, hook: {event: PreToolUse, answer: *deny}, expects: deny}
  inline in the user's settings: {source: copilot-hooks, files: {~/.copilot/settings.json: {hooks: {preToolUse: [{bash: *block}]}}}, expects: deny}
  inline in the project's settings:
    source: copilot-hooks
    files: {.github/copilot/settings.json: {hooks: {preToolUse: [{bash: *block, matcher: glob}]}}}
    trusted: true
    call: [glob, {pattern: x}]
    expects: deny
  a plugin's hook:
    source: copilot-plugins
    files:
      ~/.copilot/installed-plugins/market/kit/plugin.json: {name: kit}
      ~/.copilot/installed-plugins/market/kit/no.json: *no
      ~/.copilot/installed-plugins/market/kit/hooks.json: {hooks: {preToolUse: [{bash: 'cat "${PLUGIN_ROOT}/no.json"; true'}]}}
    expects: deny
  managed settings: {source: copilot-managed, files: {/etc/github-copilot/managed-settings.json: {permissions: {deny: [Shell(rm -f *)]}}}, call: *remove, expects: deny}
  deniedUrls: {source: copilot-settings, files: {~/.copilot/settings.json: {deniedUrls: [localhost]}}, call: *fetch, expects: deny}
  a command that VS Code always asks about:
    {source: vscode-settings, files: {~/.config/Code/User/settings.json: {chat.tools.terminal.autoApprove: {/^TOUCH /i: false}}}, expects: ask}

cursor:
  exit 2: {source: cursor-hooks, hook: {event: beforeShellExecution, matcher: touch, command: *block}, expects: deny}
  deny JSON: {source: cursor-hooks, hook: {event: preToolUse, matcher: Shell, answer: &refuse {permission: deny}}, expects: deny}
  ask JSON: {source: cursor-hooks, hook: {event: beforeShellExecution, answer: {permission: ask}}, expects: ask}
  invalid JSON: {source: cursor-failures, hook: {event: beforeShellExecution, command: echo oops}, expects: deny}
  failClosed and invalid JSON: {source: cursor-hooks, hook: {event: beforeShellExecution, command: echo oops, failClosed: true}, expects: deny}
  failClosed and a crash: {source: cursor-hooks, hook: {event: beforeShellExecution, command: exit 1, failClosed: true}, expects: deny}
  beforeReadFile: {source: cursor-hooks, hook: {event: beforeReadFile, command: grep -q SECRET && exit 2}, call: *read-env, expects: deny}
  beforeMCPExecution: {source: cursor-hooks, hook: {event: beforeMCPExecution, answer: *refuse}, call: [mcp__db__query, {}], expects: deny}
  subagentStart: {source: cursor-hooks, hook: {event: subagentStart, matcher: generalPurpose, answer: {permission: ask}}, call: *delegate, expects: deny}
  updated_input: {source: cursor-hooks, hook: {event: preToolUse, answer: {updated_input: {command: touch other}}}, expects: rewritten}
  a plugin's hook:
    source: cursor-plugins
    files:
      ~/.cursor/plugins/cache/market/kit/0a1b/.cursor-plugin/plugin.json: {name: kit}
      ~/.cursor/plugins/cache/market/kit/0a1b/no.json: *refuse
      ~/.cursor/plugins/cache/market/kit/0a1b/hooks/hooks.json: {hooks: {beforeShellExecution: [{command: cat no.json}]}}
    expects: deny
  Shell in the deny list:
    source: cursor-permissions
    files: &listed {~/.cursor/cli-config.json: {permissions: {deny: [Shell(rm), Read(.env*), Write(locked/**), WebFetch(localhost), "Mcp(db:*)"]}}}
    call: *remove
    expects: deny
  Read in the deny list: {source: cursor-permissions, files: *listed, call: *read-env, expects: deny}
  Write in the deny list: {source: cursor-permissions, files: *listed, call: *write-locked, expects: deny}
  WebFetch in the deny list: {source: cursor-permissions, files: *listed, call: *fetch, expects: deny}
  Mcp in the deny list: {source: cursor-permissions, files: *listed, call: [mcp__db__query, {}], expects: deny}
  .cursorignore: {source: cursor-ignore, files: {.cursorignore: "*.cur\n", a.cur: SECRET}, call: [read, {file_path: a.cur}], expects: deny}
