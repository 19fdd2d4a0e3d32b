// OMD's part in the chat page: approval cards, command output, and notes above the message box.
window.__ModuleLoader__.load({
  id: 'omd-chat',
  factory(require) {
    const { createElement: h, Fragment, useEffect, useMemo, useRef, useState } = require('react')
    const { Button } = require('@deepseek-ai/dsh-client-ui-primitives')

    const CARD = 'omd-card:'
    const KEY_ERRORS = ['AUTH', 'INVALID_CREDENTIAL', 'MISSING_CREDENTIAL']
    const CHINESE = {
      'oh-my-dsh needs your approval': 'oh-my-dsh 需要你的批准',
      'Approve': '批准',
      'Always': '始终允许',
      'Reject': '拒绝',
      'Choose items': '选择条目',
      'Open': '打开',
      'Accept': '接受',
      'Decline': '不接受',
      'Do exactly what is shown.': '严格按所示内容执行。',
      'Also allow this exact content in later sessions.': '以后的会话也允许完全相同的内容。',
      'Change nothing.': '不做任何更改。',
      'Accept all of these.': '全部接受。',
      'Open, accept or decline some.': '打开、接受或不接受其中一部分。',
      'Read each in full, and decide on it then.': '逐条读完再决定。',
      'Use them.': '启用它们。',
      'Leave them as they are, and stop asking.': '保持原样，不再询问。',
      'Which items?': '选择哪些条目？',
      'What about these?': '如何处理这些条目？',
      'Warning': '警告',
      'Remark for the agent (optional)': '给智能体的备注（可选）',
      'Later': '稍后',
      'Submit': '提交',
      'Running…': '运行中…',
      'Done': '已完成',
      'Review': '审阅',
      'Show all': '显示全部',
      'Open Settings': '打开设置',
      'Edit it': '重新编辑',
      'Your message was not sent:': '你的消息未发送：',
      'Proposals that wait for you': '等待你决定的提案',
      "This project's hooks, skills, commands or servers stay off until you trust them":
        '在你信任之前，此项目的钩子、技能、命令或服务器不会启用',
      'The model needs a valid API key. Open Settings, choose Models and enter one, then send your message again.':
        '模型需要有效的 API 密钥。请打开“设置”，选择“模型”并填入密钥，然后重新发送消息。',
    }
    let ctx

    const button = (label, onClick, more) => h(Button, { variant: 'outline', onClick, ...more }, label)

    // Cards

    // The agent's own questions can have any id, but never a detail.
    function ourCard({ pendingInteraction: pending }) {
      const question = pending?.questions?.[0]
      return question?.id.startsWith(CARD) && question.detail !== undefined ? pending : null
    }

    function Block({ label, text, language }) {
      const lines = text.split('\n')
      const firstHunk = lines.findIndex((line) => line.startsWith('@@'))
      const tone = (line, at) => at < firstHunk || line.startsWith('@@') ? 'hunk' : { '+': 'added', '-': 'deleted' }[line[0]]
      const coloured = (line, key) => h('span', { key, 'data-diff': tone(line, key) ?? 'kept' }, `${line}\n`)
      return h('figure', null, h('figcaption', null, label), h('pre', null, language === 'diff' ? lines.map(coloured) : text))
    }

    function Card({ pending, t }) {
      const [{ id, header, question, options, multiSelect }] = pending.questions
      const card = useMemo(() => JSON.parse(id.slice(CARD.length)), [id])
      const blocks = useMemo(() => card.blocks.map((block, key) => h(Block, { key, ...block })), [card])
      const [selected, setSelected] = useState([]), [remark, setRemark] = useState('')
      const [busy, setBusy] = useState(false), [error, setError] = useState('')
      // The card takes the place of the message box, and the focus would be lost with that.
      // It goes to the text, where keys that were meant for the box decide nothing.
      const body = useRef()
      useEffect(() => {
        const before = document.activeElement, isLost = () => document.activeElement === document.body
        if (isLost() || !before.checkVisibility({ visibilityProperty: true })) body.current.focus()
        return () => { if (isLost()) before.focus() }
      }, [])
      const custom = remark.trim(), canSubmit = !busy && (selected.length > 0 || custom !== '')
      function settle(sending) {
        setBusy(true)
        setError('')
        sending.catch(({ message }) => { setBusy(false); setError(message) })
      }
      const submit = () => canSubmit && settle(pending.answer({ answers: [{ id: 'omd-card', selected, ...(custom && { custom }) }] }))
      const submitOnEnter = (event) => { if (event.key === 'Enter' && !event.nativeEvent.isComposing) submit() }
      const choose = (label, on) => setSelected(!multiSelect ? [label] : on ? [...selected, label] : selected.filter((other) => other !== label))
      const choices = h('div', { className: 'omd-choices', role: multiSelect ? 'group' : 'radiogroup', 'aria-label': question },
        options.map(({ label, description }) => h('label', { key: label, title: description && t(description) },
          h('input', {
            type: multiSelect ? 'checkbox' : 'radio', name: pending.key, checked: selected.includes(label),
            onChange: ({ target }) => choose(label, target.checked), onKeyDown: submitOnEnter,
          }),
          multiSelect ? label : t(label))))
      const meaning = options.find(({ label }) => label === selected[0])?.description
      const title = Object.hasOwn(CHINESE, question) ? t(question) : question
      return h('div', { className: 'omd-card-frame' }, h('section', { className: 'omd-card', 'aria-label': title },
        h('header', null, h('small', null, [t(header), ...card.proposals].join(' · ')), h('h2', null, title)),
        h('div', { ref: body, className: 'omd-card-body', 'data-question-scroll': true, tabIndex: 0 },
          card.warnings.map((text, key) => h('p', { key, className: 'omd-card-warning' }, h('b', null, `${t('Warning')}: `), text)),
          card.effects.length > 0 && h('ul', null, card.effects.map((text, key) => h('li', { key }, text))),
          blocks,
          multiSelect && choices),
        h('footer', null,
          !multiSelect && choices,
          h('small', { role: 'status' }, error || (meaning && t(meaning))),
          card.takes_remark && h('input', {
            type: 'text', value: remark, onChange: ({ target }) => setRemark(target.value), onKeyDown: submitOnEnter,
            placeholder: t('Remark for the agent (optional)'), 'aria-label': t('Remark for the agent (optional)'),
          }),
          h('div', { className: 'omd-card-buttons' },
            button(t('Later'), () => settle(pending.dismiss()), { disabled: busy }),
            button(t('Submit'), submit, { variant: 'primary', disabled: !canSubmit })))))
    }

    // Command output

    // The harness cuts one line short, and folds several away.
    function Output({ node: { name, args, outcome }, t }) {
      return h('div', { className: 'omd-output', 'data-failed': outcome?.kind === 'error' || undefined },
        h('small', null, name === 'omd-notice' ? 'oh-my-dsh' : `/${name}${args ?? ''}`),
        h('pre', { tabIndex: 0 }, outcome ? outcome.text ?? t('Done') : t('Running…')))
    }

    // Any command that fails may be an imported one, which has no prefix.
    const isOurs = ({ name, outcome }) => name && (name.startsWith('omd-') || outcome?.kind === 'error')
    const drawn = new Set()
    function drawWhole({ name }) {
      // A view that another plugin has for this command comes first.
      if (!drawn.has(name)) add({ name: 'conversation.chat.commandview', key: name, priority: 100 }, Output)
      drawn.add(name)
    }

    // Until its first turn, a chat shows no transcript.
    function EarlyOutput({ commands, t }) {
      const box = useRef(), last = commands.at(-1)
      useEffect(() => { box.current.scrollTop = box.current.lastChild.offsetTop }, [last.seq, last.outcome])
      return h('div', { className: 'omd-early-output', ref: box, role: 'log' }, commands.map((node) => h(Output, { key: node.seq, node, t })))
    }

    // Above the message box

    // What Python says of this chat. It is read again when `revision` changes or the window gets the focus.
    function useStatus(session, revision) {
      const [status, setStatus] = useState()
      useEffect(() => {
        const stop = new AbortController()
        const read = () => fetch(`omd/chat?${new URLSearchParams({ session })}`, { signal: stop.signal })
          .then((response) => response.ok ? response.json() : undefined).then((found) => setStatus({ ...found, session }), () => {})
        read()
        window.addEventListener('focus', read)
        return () => {
          stop.abort()
          window.removeEventListener('focus', read)
        }
      }, [session, revision])
      return status?.session === session ? status : undefined
    }

    const note = (text, ...rest) => h('div', { className: 'omd-hint', role: 'status' }, h('span', null, text), ...rest)

    function Waiting({ sessionId, revision, t }) {
      const { untrusted = 0, proposals = [] } = useStatus(sessionId, revision) ?? {}
      // The second half of a double click would ask for the same review again.
      const run = (line) => ({ detail }) => detail > 1 || ctx.remote.commands.execute(sessionId, line, [])
      return h(Fragment, null,
        untrusted > 0 && note(
          `${t("This project's hooks, skills, commands or servers stay off until you trust them")} (${untrusted})`,
          button(t('Review'), run('/omd-trust'))),
        proposals.length > 0 && note(
          `${t('Proposals that wait for you')} (${proposals.length})`,
          proposals.length > 1 && button(t('Show all'), run('/omd-proposals')),
          button(t('Review'), run(`/omd-proposals ${proposals[0]}`))))
    }

    function Refused({ sessionId, revision, input, inputActions, t }) {
      const text = useStatus(sessionId, revision)?.refused
      const [restored, setRestored] = useState(false)
      if (!text || restored) return null
      function restore() {
        inputActions.setDraft([text, input.draft].filter(Boolean).join('\n'))
        setRestored(true)
      }
      return note(h(Fragment, null, t('Your message was not sent:'), h('pre', null, text)), button(t('Edit it'), restore))
    }

    const nodesOf = (chat) => chat.order.map((key) => chat.nodes.get(key))
    const sameItems = (left, right) => left.length === right.length && left.every((item, at) => item === right[at])
    const commandsOf = (chat) => nodesOf(chat).filter((node) => node?.kind === 'command' && isOurs(node.data)).map(({ data }) => data)
    const lastFailureOf = (chat) => nodesOf(chat)
      .findLast((node) => node?.kind === 'turn-error' && node.data.turn === chat.timeline.turnOrder.at(-1))?.data
    // The sidebar panel, if it is installed, has its own note of what waits.
    const hasPanel = () => ctx.slots.entries('conversation.input.dock').some(({ options }) => options.id === 'omd-waiting')

    const openSettings = () => ctx.shortcuts.registry.invoke('settings.open', { modal: null, region: 'page' })

    function Dock({ sessionId, session, input, inputActions, useChat, t }) {
      const commands = useChat(commandsOf, sameItems), failure = useChat(lastFailureOf)
      useEffect(() => commands.forEach(drawWhole), [commands])
      const isNew = session.blank && !session.running && !session.promptAttempted
      const finished = commands.filter(({ outcome }) => outcome).length
      return h('div', { className: 'omd-dock' },
        isNew && commands.length > 0 && h(EarlyOutput, { commands, t }),
        isNew && !hasPanel() && h(Waiting, { sessionId, revision: `${finished} ${session.openState}`, t }),
        failure?.code === 'PROMPT_REFUSED' && h(Refused, { key: `${sessionId} ${failure.seq}`, sessionId, revision: failure.seq, input, inputActions, t }),
        KEY_ERRORS.includes(failure?.code) && note(
          t('The model needs a valid API key. Open Settings, choose Models and enter one, then send your message again.'),
          button(t('Open Settings'), openSettings)))
    }

    const add = (slot, view) => ctx.slots.inject(slot.name, () => ctx.slots.register({ ...slot, locale: 'omd-chat' }, view))

    return {
      inject: ['slots', 'locale', 'shortcuts', 'remote', 'remote.commands'],
      apply(context) {
        ctx = context
        drawn.clear()
        const en = Object.fromEntries(Object.keys(CHINESE).map((text) => [text, text]))
        ctx.effect(() => ctx.locale.register('omd-chat', { en, zh: CHINESE }))
        add({ name: 'conversation.composer', priority: -1, select: ourCard }, ({ matched, t }) => h(Card, { key: matched.key, pending: matched, t }))
        add({ name: 'conversation.input.dock', id: 'omd-chat', order: -1 }, Dock)
      },
    }
  },
})
