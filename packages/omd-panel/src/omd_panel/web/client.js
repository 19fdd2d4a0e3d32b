// Draws the rows that Python describes. Every value becomes a text node, and no policy lives here.
// The harness loads a client as one file.
window.__ModuleLoader__.load({
  id: 'omd-panel',
  factory(require) {
    const { createElement: h, Fragment, useEffect, useRef, useState, useSyncExternalStore } = require('react')
    const { Button } = require('@deepseek-ai/dsh-client-ui-primitives')

    const TABS = ['inbox', 'library', 'experiments', 'next', 'health']
    const PAGE = 20
    const OPEN_AT_FIRST = 3
    const WORDS = {
      inbox: ['Inbox', '收件箱'],
      library: ['Library', '资源库'],
      experiments: ['Experiments', '实验'],
      next: ['Next', '下一步'],
      health: ['Health', '状态'],
      command: ['Open the OMD panel', '打开 OMD 面板'],
      project: ['Project', '项目'],
      search: ['Search', '搜索'],
      loading: ['Loading…', '加载中…'],
      nothing: ['Nothing here.', '这里没有内容。'],
      calm: ['Nothing waits for you. What the agent proposes arrives here.', '没有待处理的事项。智能体的提案会出现在这里。'],
      noProject: ['Add a workspace in the sidebar first.', '请先在侧边栏添加工作区。'],
      more: ['Show more', '显示更多'],
      cancel: ['Cancel', '取消'],
      close: ['Close', '关闭'],
      later: ['Decide later', '稍后决定'],
      select: ['Select', '选择'],
      selectAll: ['Select all shown', '全选已显示项'],
      review: ['Review', '查看'],
      waiting: ['Waiting for you', '等你处理'],
      gone: ['This has changed or was decided elsewhere, so nothing was done.', '此项已变更或已在别处处理，未执行任何操作。'],
      offline: ['omd is not answering. Trying again…', 'omd 没有响应，正在重试…'],
    }

    // What the page shows. A reload keeps the tab; everything else is read from Python again.
    let ctx
    let state = { tab: sessionStorage.getItem('omd.tab') ?? 'inbox', project: '', language: 'en', acted: 0 }
    const listeners = new Set()
    const subscribe = (listener) => (listeners.add(listener), () => listeners.delete(listener))
    const useShown = () => useSyncExternalStore(subscribe, () => state)
    const t = (key) => WORDS[key][+state.language.startsWith('zh')]
    function set(change) {
      state = { ...state, ...change }
      listeners.forEach((listener) => listener())
    }

    async function ask(request) {
      const body = JSON.stringify({ language: state.language, ...request })
      const reply = await fetch('omd/panel', { method: 'POST', headers: { 'content-type': 'application/json' }, body })
        .then((response) => response.json(), () => ({ error: t('offline') }))
      if (reply.error) throw new Error(reply.gone ? t('gone') : reply.error)
      return reply
    }

    let timer
    let latest = 0
    async function refresh() {
      clearTimeout(timer)
      const [mine, started] = [++latest, performance.now()]
      const request = { do: 'list', project: state.project, tab: state.visible ? state.tab : 'inbox' }
      const change = await ask(request).then((page) => ({ page, trouble: '' }), ({ message }) => ({ trouble: message }))
      if (mine !== latest) return
      set(change)
      // A slow listing is read less often, so that watching never takes much of the machine.
      const pause = Math.max(state.visible ? 2000 : 5000, 8 * (performance.now() - started))
      timer = setTimeout(() => document.hidden || refresh(), Math.min(pause, 30_000))
    }

    function show(change) {
      set(change)
      sessionStorage.setItem('omd.tab', state.tab)
      refresh()
    }

    async function act(place, row, action, values) {
      try {
        const reply = await ask({ do: 'act', ...place, version: row.version, action: action.name, values })
        const review = reply.proposal && { project: place.project, tab: 'inbox', path: ['proposals', reply.proposal] }
        set({ review, note: reply.message && { text: reply.message } })
        if (reply.prompt) await handOver(place.project, reply.prompt)
      } finally {
        show({ acted: state.acted + 1 })
      }
    }

    async function handOver(path, prompt) {
      const known = ctx.workspaces.list.getSnapshot().items.find((item) => item.path === path)
      ctx.uiWorkspace.startSession((known ?? await ctx.workspaces.create({ path })).workspaceId, { prompt })
    }

    const complain = ({ message }) => set({ note: { text: message, bad: true } })
    const button = (label, onClick, { primary, ...more } = {}) =>
      h(Button, { size: 'sm', variant: primary ? 'primary' : 'outline', onClick, ...more }, label)

    // A button often goes once it has been pressed. The focus then moves to what held it.
    let lastPressed = []
    const currentTab = () => document.querySelector('.omd nav [aria-current=true]')
    function notePress({ target }) {
      if (!target.closest('dialog')) lastPressed = target.closest('button') ? ['button', '.omd-row', 'section'].map((part) => target.closest(part)) : []
    }
    function keepFocus() {
      if (!lastPressed.length || document.activeElement !== document.body) return
      const nearest = lastPressed.find((element) => element?.isConnected && !element.disabled) ?? currentTab()
      nearest.focus({ preventScroll: true })
    }

    function Dialog({ label, onClose, children }) {
      const ref = useRef()
      useEffect(() => ref.current.showModal(), [])
      return h('dialog', { ref, className: 'omd omd-dialog', 'aria-label': label, onClose }, children)
    }

    function Input({ field: { name, label, kind, value, choices, required } }) {
      const shared = { name, defaultValue: value, required }
      const options = choices.map(([key, text]) => h('option', { key, value: key }, text))
      const input = kind === 'open' ? h(Fragment, null, h('input', { ...shared, list: `omd-${name}` }), h('datalist', { id: `omd-${name}` }, options))
        : choices.length ? h('select', { ...shared, defaultValue: value || choices[0][0] }, options)
          : kind === 'text' ? h('textarea', { ...shared, rows: 8 })
            : h('input', { ...shared, ...(kind === 'number' && { type: 'number', min: 0 }) })
      return h('label', null, h('span', null, label), input)
    }

    // It holds the row as it was when the button was pressed.
    function Form({ place, row, action }) {
      const [status, setStatus] = useState({})
      const onClose = () => set({ form: null })
      function onSubmit(event) {
        event.preventDefault()
        setStatus({ busy: true })
        const values = Object.fromEntries(new FormData(event.target))
        act(place, row, action, values).then(onClose, ({ message }) => setStatus({ message }))
      }
      return h(Dialog, { label: row.title, onClose }, h('form', { onSubmit },
        h('h2', null, row.title),
        action.confirm && h('p', null, action.confirm),
        action.fields.map((field) => h(Input, { key: field.name, field })),
        status.message && h('p', { role: 'alert', className: 'omd-warning' }, status.message),
        h('div', { className: 'omd-actions' },
          button(action.label, undefined, { primary: true, type: 'submit', disabled: status.busy }),
          button(t('cancel'), onClose))))
    }

    function Block({ block: { label, text, language } }) {
      const tones = { '+': 'omd-added', '-': 'omd-removed', '@': 'omd-soft' }
      const coloured = (line, key) => h('span', { key, className: tones[line[0]] }, line || ' ')
      return h('figure', null, h('figcaption', null, label),
        h('pre', null, language === 'diff' ? text.replace(/\n$/, '').split('\n').map(coloured) : text))
    }

    function Detail({ place, detail }) {
      return h('div', { className: 'omd-detail' },
        detail.title && h('h3', null, detail.title),
        detail.warnings.map((text, key) => h('p', { key, className: 'omd-warning' }, text)),
        detail.lines.length > 0 && h('ul', null, detail.lines.map((text, key) => h('li', { key }, text))),
        detail.blocks.map((block, key) => h(Block, { key, block })),
        detail.columns.length > 0 && h('div', { className: 'omd-columns' },
          detail.columns.map((column, key) => h(Detail, { key, place, detail: column }))),
        detail.rows.length > 0 && h(Rows, { place, rows: detail.rows, whole: place.tab !== 'experiments' }))
    }

    // A row together with its detail, from one reading, so that an action names what is on screen.
    // Content that someone else has changed is not swapped in: `onChanged` folds the row instead.
    function useOpened(place, wanted, stamp, onChanged) {
      const [opened, setOpened] = useState()
      const { acted, language } = useShown()
      function receive(reply) {
        const changed = opened?.row && reply.row && opened.acted === acted && opened.row.version !== reply.row.version
        if (changed && reply.row.actions.some(({ bulk }) => bulk)) onChanged?.()
        else setOpened({ ...reply, acted })
      }
      useEffect(() => {
        if (!wanted) return setOpened()
        let current = true
        ask({ do: 'open', ...place }).catch(({ message }) => ({ message })).then((reply) => current && receive(reply))
        return () => { current = false }
      }, [wanted, stamp, acted, language])
      return wanted ? opened : undefined
    }

    function Row({ place, row: listed, startOpen, picked, onPick, onScreen }) {
      const [unfolded, setUnfolded] = useState(startOpen)
      const [busy, setBusy] = useState(false)
      const open = listed.opens && Boolean(unfolded || picked)
      const fold = () => { setUnfolded(false); if (picked) onPick() }
      const opened = useOpened(place, open, JSON.stringify(listed), fold)
      const row = opened?.row ?? listed
      const isRead = !row.opens || Boolean(opened?.detail)
      useEffect(() => { onScreen?.set(listed.id, isRead && row) })
      const press = (action) => (event) => {
        // The second half of a double click could land on the row that has moved up.
        if (event.detail > 1) return
        if (action.fields.length || action.confirm) return set({ form: { place, row, action } })
        setBusy(true)
        act(place, row, action).catch(complain).finally(() => setBusy(false))
      }
      const offered = row.actions.filter((action) => isRead || !action.bulk)
      const when = row.at > 0 && new Date(row.at * 1000).toLocaleString(state.language, { dateStyle: 'medium', timeStyle: 'short' })
      const title = { className: 'omd-title', ...(row.opens && { 'aria-expanded': open, onClick: open ? fold : () => setUnfolded(true) }) }
      return h('li', { className: 'omd-row', tabIndex: -1 },
        h('div', { className: 'omd-head' },
          onPick && h('input', { type: 'checkbox', checked: picked, onChange: onPick, 'aria-label': `${t('select')}: ${row.title}` }),
          h('div', { className: 'omd-name' }, h(row.opens ? 'button' : 'span', title, row.title),
            row.badges.map(({ text, tone }, key) => h('span', { key, className: `omd-badge omd-${tone}` }, text))),
          h('div', { className: 'omd-actions' },
            offered.length < row.actions.length && !open && button(t('review'), () => setUnfolded(true)),
            offered.map((action) => button(action.label, press(action), { key: action.name, primary: action.primary, disabled: busy })))),
        row.summary && h('p', { className: open || place.tab !== 'library' ? '' : 'omd-clipped' }, row.summary),
        row.progress && h('progress', { value: row.progress[0], max: row.progress[1], 'aria-label': row.title }),
        h('p', { className: 'omd-soft' }, [...row.facts, when].filter(Boolean).join(' · ')),
        open && (opened?.detail ? h(Detail, { place, detail: opened.detail }) : h('p', { className: 'omd-soft' }, opened?.message ?? t('loading'))))
    }

    function Rows({ place, rows, openFirst, whole }) {
      const [limit, setLimit] = useState(whole ? Infinity : PAGE)
      const [picks, setPicks] = useState([])
      // Rows that arrive later start folded, so that no new button appears under the pointer.
      const [first] = useState(() => (openFirst ? rows.slice(0, OPEN_AT_FIRST).map(({ id }) => id) : []))
      const onScreen = useRef(new Map()).current
      const placeOf = ({ id }) => ({ ...place, path: [...place.path, id] })
      const shown = rows.slice(0, limit)
      const pickable = rows.length > 1 ? shown.filter((row) => row.actions.some(({ bulk }) => bulk)) : []
      const picked = pickable.filter(({ id }) => picks.includes(id))
      const shared = picked[0]?.actions.filter(({ bulk, name }) => bulk && picked.every((row) => row.actions.some((each) => each.name === name)))
      const toggle = ({ id }) => () => setPicks(picks.includes(id) ? picks.filter((each) => each !== id) : [...picks, id])
      async function actOnPicked(action) {
        const read = picked.map(({ id }) => onScreen.get(id)).filter(Boolean)
        setPicks(picks.filter((id) => !onScreen.get(id)))
        const failures = []
        for (const row of read) await act(placeOf(row), row, action).catch(({ message }) => failures.push(`${row.title}: ${message}`))
        if (failures.length) complain({ message: failures.join('\n') })
      }
      const all = picked.length === pickable.length
      return h(Fragment, null,
        pickable.length > 0 && h('div', { className: 'omd-actions omd-bulk' },
          h('label', null, h('input', { type: 'checkbox', checked: all, onChange: () => setPicks(all ? [] : pickable.map(({ id }) => id)) }), t('selectAll')),
          shared?.map((action) => button(`${action.label} (${picked.length})`, () => actOnPicked(action), { key: action.name, primary: action.primary }))),
        h('ul', { className: 'omd-rows' }, shown.map((row) => h(Row, {
          key: row.id, place: placeOf(row), row, onScreen, startOpen: first.includes(row.id),
          picked: picked.includes(row), onPick: pickable.includes(row) && toggle(row),
        }))),
        rows.length > limit && button(`${t('more')} (${rows.length - limit})`, () => setLimit(limit + 5 * PAGE)))
    }

    function Review({ place }) {
      const opened = useOpened(place, true)
      const { note } = useShown()
      const onClose = () => set({ review: null })
      return h(Dialog, { label: t('review'), onClose },
        note?.bad && h('p', { role: 'alert', className: 'omd-warning' }, note.text),
        opened?.row ? h('ul', { className: 'omd-rows' }, h(Row, { place, row: opened.row, startOpen: true })) : h('p', null, opened?.message ?? t('loading')),
        button(t(opened?.message ? 'close' : 'later'), onClose))
    }

    function jumpTo(name) {
      const section = document.getElementById(`omd-section-${name}`)
      section.scrollIntoView()
      section.focus({ preventScroll: true })
    }

    function Sections({ page: { project, tab, sections, problems } }) {
      const [query, setQuery] = useState('')
      const words = query.toLowerCase().split(/\s+/)
      const matches = ({ title, summary, facts, badges }) => {
        const text = [title, summary, ...facts, ...badges.map((badge) => badge.text)].join(' ').toLowerCase()
        return words.every((word) => text.includes(word))
      }
      const found = sections.map((section) => ({ ...section, rows: section.rows.filter(matches) }))
        .filter(({ rows, empty }) => rows.length || (empty && !query))
      return h(Fragment, null,
        tab === 'library' && h('input', { type: 'search', placeholder: t('search'), 'aria-label': t('search'), onChange: (event) => setQuery(event.target.value) }),
        tab === 'library' && found.length > 1 && h('div', { className: 'omd-actions omd-jumps' },
          found.map(({ name, title }) => button(title, () => jumpTo(name), { key: name }))),
        problems.map((text) => h('p', { key: text, className: 'omd-warning' }, text)),
        found.map(({ name, title, empty, rows }) => h('section', { key: name, id: `omd-section-${name}`, tabIndex: -1, 'aria-label': title },
          h('h2', null, title, rows.length > 2 && tab !== 'health' && h('span', { className: 'omd-soft' }, ` ${rows.length}`)),
          rows.length ? h(Rows, { place: { project, tab, path: [name] }, rows, openFirst: tab === 'inbox' }) : h('p', { className: 'omd-soft' }, empty))),
        !found.length && h('p', { className: 'omd-empty' }, t(!project ? 'noProject' : tab === 'inbox' ? 'calm' : 'nothing')))
    }

    function Panel() {
      const { page, tab, project, note, trouble, form, review } = useShown()
      useEffect(() => {
        show({ visible: true })
        currentTab().focus()
        return () => set({ visible: false, note: null, form: null, review: null })
      }, [])
      useEffect(keepFocus)
      const isCurrent = page?.tab === tab && (page.project === project || !page.projects.includes(project))
      const nameOf = (path) => path.split('/').pop()
      const label = (path) => (page.projects.some((other) => other !== path && nameOf(other) === nameOf(path)) ? path : nameOf(path))
      const count = (name) => name === 'inbox' && page?.waiting.length > 0 && h('span', { className: 'omd-count' }, page.waiting.length)
      return h('div', { className: 'omd omd-page', 'aria-busy': !isCurrent, onClickCapture: notePress }, h('div', { className: 'omd-content' },
        h('header', null, h('h1', null, 'oh-my-dsh'),
          page?.project && h('select', { 'aria-label': t('project'), title: page.project, value: isCurrent ? page.project : project, onChange: (event) => show({ project: event.target.value, note: null }) },
            page.projects.map((path) => h('option', { key: path, value: path }, label(path))))),
        h('nav', null, TABS.map((name) => h('button', { key: name, 'aria-current': name === tab, onClick: () => show({ tab: name, note: null }) }, t(name), count(name)))),
        trouble && h('p', { role: 'alert', className: 'omd-warning' }, trouble),
        isCurrent ? h(Sections, { key: `${tab} ${page.project}`, page }) : h('p', { className: 'omd-empty' }, t('loading')),
        h('div', { role: 'status', className: 'omd-status' }, note && h('div', { className: `omd-note ${note.bad ? 'omd-bad' : ''}` },
          h('p', null, note.text), button(t('close'), () => set({ note: null })))),
        review && h(Review, { key: review.path[1], place: review }),
        form && h(Form, form)))
    }

    function Icon({ size }) {
      const waiting = useShown().page?.waiting.length
      return h('span', { className: 'omd-icon' },
        h('svg', { width: size, height: size, viewBox: '0 0 16 16', fill: 'none', stroke: 'currentColor', strokeWidth: 1.2, strokeLinecap: 'round', strokeLinejoin: 'round' },
          h('path', { d: 'M13.7 6.2A6 6 0 1 0 14 8.6M14 2.6v3.7h-3.7M5.6 8.2l1.7 1.7 2.2-2.4' })),
        waiting > 0 && h('span', { className: 'omd-count' }, waiting > 99 ? '99+' : waiting))
    }

    // Above the message box. It also points the panel at the project of the chat on screen.
    function Waiting({ sessionId }) {
      const { page } = useShown()
      const workspaces = ctx.workspaces.list
      const path = useSyncExternalStore((listener) => workspaces.subscribe(listener),
        () => workspaces.getSnapshot().items.find((item) => item.sessionIds.includes(sessionId))?.path)
      useEffect(() => { if (path) show({ project: path }) }, [path])
      if (page?.project !== path || !page?.waiting.length) return null
      return h('div', { className: 'omd omd-waiting' },
        h('p', null, `${t('waiting')} (${page.waiting.length}): ${page.waiting[0]}`),
        button(t('review'), () => { set({ tab: 'inbox' }); ctx.layout.selectPanel('omd') }))
    }

    return {
      inject: ['slots', 'locale', 'layout', 'workspaces', 'uiWorkspace'],
      apply(context) {
        ctx = context
        const add = (slot, view) => ctx.slots.inject(slot.name, () => ctx.slots.register(slot, view))
        add({ name: 'main', key: 'omd' }, Panel)
        add({ name: 'sidebar.panellist', id: 'omd', order: 5, label: () => 'OMD' }, Icon)
        add({ name: 'conversation.input.dock', id: 'omd-waiting', order: 0 }, Waiting)
        // The menu ranks by initials too. With any other label, Enter after /omd would pick /omd-distill.
        const face = { name: 'omd', label: () => 'oh-my-dsh', description: () => t('command') }
        const command = { ...face, available: () => true, ui: { kind: 'action', run: () => ctx.layout.selectPanel('omd') } }
        ctx.inject(['commandUi'], (scope) => scope.effect(() => scope.commandUi.register(command)))
        const follow = () => {
          const language = ctx.locale.getSnapshot().active
          if (language !== state.language || !latest) show({ language })
        }
        ctx.effect(() => {
          follow()
          document.addEventListener('visibilitychange', refresh)
          const unsubscribe = ctx.locale.subscribe(follow)
          return () => {
            latest++
            clearTimeout(timer)
            unsubscribe()
            document.removeEventListener('visibilitychange', refresh)
          }
        })
      },
    }
  },
})
