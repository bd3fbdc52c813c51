// Keeps the page up to date, sends reviews without leaving it, and adds a few keys.
// Every page also works without this.

import { patch } from './patch.mjs'

const POLL_MS = 2000
const UNITS = /** @type {const} */ ([
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
])

const main = /** @type {HTMLElement} */ (document.getElementById('main'))
const status = /** @type {HTMLElement} */ (document.getElementById('status'))
const relative = new Intl.RelativeTimeFormat('en')

/** The page as the server last sent it. */
let shown = ''
/** Counts reviews, so that an answer from before one is not shown after it. */
let reviews = 0
let sending = false
/** The review form that the reader came to. Each candidate's has an id of its own. */
let reading = reviewId()

async function poll() {
  if (!document.hidden && !sending) await refresh()
  showTimes(main)
  if (main.hasAttribute('data-live')) setTimeout(poll, POLL_MS)
}

async function refresh() {
  const before = reviews
  try {
    const response = await fetch(location.href)
    const text = await response.text()
    if (before !== reviews) return
    if (!response.ok && !document.getElementById('error')) return say(complaint(text))
    if (text !== shown) {
      if (losesDraft(parse(text))) return say('This task has changed. Your draft is kept until you reload.')
      show(text)
    }
    reading ??= reviewId()
    const isAnother = reading !== (reviewId() ?? reading)
    say(isAnother ? 'A new candidate has replaced the one that you were reading.' : '')
  } catch {
    say('The board does not answer. This page may be out of date.')
  }
}

/** @param {string} text */
function show(text) {
  const page = parse(text)
  const fresh = page.getElementById('main')
  if (!fresh) throw new Error('this is no page of the board')
  const focused = document.activeElement
  showTimes(fresh)
  patch(main, fresh)
  main.toggleAttribute('data-live', fresh.hasAttribute('data-live'))
  document.title = page.title
  if (focused && focused !== document.activeElement) refocus(focused)
  shown = text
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
async function review(form) {
  const alert = /** @type {HTMLElement} */ (form.querySelector('[role=alert]'))
  const fields = [...new FormData(form)].map(([name, value]) => [name, String(value)])
  alert.textContent = ''
  sending = true
  reviews += 1
  try {
    const response = await fetch(form.action, { method: 'POST', body: new URLSearchParams(fields) })
    const text = await response.text()
    if (response.ok) {
      history.replaceState(null, '', response.url)
      show(text)
      reading = reviewId()
      if (!form.isConnected) scrollTo(0, 0)
    } else {
      alert.textContent = complaint(text)
    }
  } catch {
    alert.textContent = 'The board does not answer. Try again.'
  } finally {
    sending = false
  }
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
  if (!(event.target instanceof HTMLFormElement && event.target.matches('.review'))) return
  event.preventDefault()
  if (!sending) review(event.target)
})

document.addEventListener('keydown', (event) => {
  const field = event.target instanceof Element ? event.target.closest('input, textarea') : null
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
if (main.hasAttribute('data-live')) setTimeout(poll, POLL_MS)
