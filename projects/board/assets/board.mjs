// Keeps the page up to date, sends its forms without leaving it, and adds a few keys.
// Every page also works without this.

import * as drafts from './drafts.mjs'
import { patch } from './patch.mjs'

const POLL_MS = 2000
/** An answer that takes longer than this is remarked on. */
const SLOW_MS = 4000
/** After this long, the page is asked for afresh. */
const GIVE_UP_MS = 30_000
/** How long it is shown that a form has done its work. */
const CONFIRM_MS = 8000
const UNITS = /** @type {const} */ ([
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
])

const main = /** @type {HTMLElement} */ (document.getElementById('main'))
const status = /** @type {HTMLElement} */ (document.getElementById('status'))
const relative = new Intl.RelativeTimeFormat('en')

/** The server's tag for the page that is shown. */
let shown = ''
/** Counts the forms sent, so that an answer from before one is not shown after it. */
let sent = 0
let sending = false
/** What the last form has done, for as long as that is shown. */
let confirmation = ''
/** The review form that the reader came to. Each candidate's has an id of its own. */
let reading = reviewId()

async function poll() {
  if (!document.hidden && !sending && main.hasAttribute('data-live')) await refresh()
  showTimes(main)
  setTimeout(poll, POLL_MS)
}

async function refresh() {
  const before = sent
  const slow = setTimeout(say, SLOW_MS, 'The board is slow to respond. This page may be out of date.')
  try {
    const headers = { 'If-None-Match': shown }
    const response = await fetch(location.href, { headers, signal: AbortSignal.timeout(GIVE_UP_MS) })
    const text = await response.text()
    if (before !== sent) return
    if (response.status >= 400 && !document.getElementById('error')) return say(complaint(text))
    if (response.status !== 304) {
      if (losesDraft(parse(text))) return say('This task has changed. Reload to see how: your draft is kept.')
      show(response, text)
    }
    reading ??= reviewId()
    const isAnother = reading !== (reviewId() ?? reading)
    say(isAnother ? 'The agent has submitted a newer change than the one you were reading.' : confirmation)
  } catch {
    say('The board is not responding. This page may be out of date.')
  } finally {
    clearTimeout(slow)
  }
}

/**
 * @param {Response} response
 * @param {string} text
 */
function show(response, text) {
  const page = parse(text)
  const fresh = page.getElementById('main')
  if (!fresh) throw new Error('this is no page of the board')
  const focused = document.activeElement
  showTimes(fresh)
  patch(main, fresh)
  main.toggleAttribute('data-live', fresh.hasAttribute('data-live'))
  document.title = page.title
  if (focused && focused !== document.activeElement) refocus(focused)
  drafts.restore()
  shown = response.headers.get('ETag') ?? ''
}

/**
 * Follows a link that has moved, as a task's does when its state changes.
 * @param {Element} lost
 */
function refocus(lost) {
  const links = [...main.querySelectorAll('a')]
  const same = links.find((link) => link.getAttribute('href') === lost.getAttribute('href'))
  const target = lost.isConnected && lost instanceof HTMLElement ? lost : (same ?? main)
  target.focus({ preventScroll: true })
}

/**
 * Whether `page` lacks a question that the reader has begun to answer.
 * @param {Document} page
 */
function losesDraft(page) {
  return [...main.querySelectorAll('fieldset')].some((question) => {
    const begun = question.querySelector('textarea:not(:placeholder-shown), :checked:not([checked])')
    return begun && !(page.getElementById(question.id) && page.getElementById(question.form?.id ?? ''))
  })
}

/** @param {HTMLFormElement} form */
async function send(form) {
  const alert = /** @type {HTMLElement} */ (form.querySelector('[role=alert]'))
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)])
  const slow = setTimeout(say, SLOW_MS / 4, form.dataset.waiting ?? 'Sent. Waiting for the board to respond.')
  const address = location.href
  alert.textContent = ''
  confirmation = ''
  form.ariaBusy = 'true'
  sending = true
  sent += 1
  try {
    const response = await fetch(form.action, { method: 'POST', body: new URLSearchParams(fields) })
    const text = await response.text()
    if (response.ok) {
      drafts.forget(form)
      if (response.redirected) history.replaceState(null, '', response.url)
      show(response, text)
      reading = reviewId()
      announce(form.dataset.done ?? '')
      if (!form.isConnected && (form.matches('.review') || location.href !== address)) scrollTo(0, 0)
    } else {
      await showRefusal(form, alert, complaint(text) ?? '')
    }
  } catch {
    alert.textContent = 'The board is not responding. Try again.'
  } finally {
    clearTimeout(slow)
    say(confirmation)
    form.ariaBusy = null
    sending = false
  }
}

/**
 * A form that runs the checks has its refusal on the page, with their output.
 * @param {HTMLFormElement} form
 * @param {HTMLElement} alert
 * @param {string} why
 */
async function showRefusal(form, alert, why) {
  if (form.dataset.waiting) await refresh()
  const onPage = document.getElementById('refused')
  if (onPage?.textContent?.includes(why)) onPage.scrollIntoView({ block: 'center' })
  else if (alert.isConnected) alert.textContent = why
  else announce(why)
}

/** @param {string} text */
function announce(text) {
  const after = sent
  confirmation = text
  setTimeout(() => {
    if (after !== sent) return
    if (status.textContent === confirmation) say('')
    confirmation = ''
  }, CONFIRM_MS)
}

function reviewId() {
  return main.querySelector('form.review')?.id
}

/**
 * What a failed request's answer says, whether that is a page or plain text.
 * @param {string} text
 */
function complaint(text) {
  const page = parse(text)
  return (page.getElementById('error') ?? page.body).textContent
}

/** @param {string} text */
function parse(text) {
  return new DOMParser().parseFromString(text, 'text/html')
}

/** @param {string} text */
function say(text) {
  if (status.textContent !== text) status.textContent = text
}

/** @param {Element} root */
function showTimes(root) {
  for (const time of root.querySelectorAll('time')) {
    const at = new Date(time.dateTime)
    const ahead = at.getTime() - Date.now()
    const unit = UNITS.find(([, length]) => Math.abs(ahead) >= length)
    const words = unit ? relative.format(Math.trunc(ahead / unit[1]), unit[0]) : 'just now'
    if (time.textContent !== words) time.textContent = words
    time.title = at.toLocaleString()
  }
}

/** @param {number} by */
function moveRow(by) {
  const rows = [.../** @type {NodeListOf<HTMLElement>} */ (main.querySelectorAll('[data-row]'))]
  const at = rows.findIndex((row) => row.matches(':focus'))
  rows[Math.max(0, at + by)]?.focus()
}

document.addEventListener('submit', (event) => {
  if (!(event.target instanceof HTMLFormElement && event.target.querySelector('[role=alert]'))) return
  event.preventDefault()
  if (!sending) send(event.target)
})

document.addEventListener('input', ({ target }) => {
  if (target instanceof HTMLInputElement || target instanceof HTMLTextAreaElement) drafts.save(target)
})

addEventListener('beforeunload', (event) => {
  if (drafts.isUnsaved()) event.preventDefault()
})

document.addEventListener('keydown', (event) => {
  const field = event.target instanceof Element ? event.target.closest('input, textarea') : null
  // The browser would send the form, although the reader may have answered only half of it.
  if (event.key === 'Enter' && field?.matches('[type=radio]')) event.preventDefault()
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) field?.closest('form')?.requestSubmit()
  if (field || event.ctrlKey || event.metaKey || event.altKey) return
  if (event.key === 'j') moveRow(1)
  if (event.key === 'k') moveRow(-1)
  const search = document.getElementById('query')
  if (event.key === '/' && search) {
    event.preventDefault()
    search.focus()
  }
})

showTimes(main)
drafts.restore()
document.getElementById('start')?.scrollIntoView({ block: 'center' })
setTimeout(poll, POLL_MS)
