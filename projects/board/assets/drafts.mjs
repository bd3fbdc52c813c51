// Keeps what is typed into a form until the form has been sent. A draft belongs to one reader, one
// task and one form; a review's form is that of one candidate.
//
// Each field is kept by itself with its time, and the newest value wins. So two tabs never undo each
// other, and nor do the browser's storage and the copy that a board in a clone keeps.

import kept from './kept-drafts.mjs'

/** @typedef {{value: string, at: number}} Field An empty value is that of the empty form. */
/** @typedef {Record<string, Field>} Draft By the field's name. */

/** How long it is remembered that a field was emptied. The board does the same. */
const EMPTIED_FOR_MS = 30 * 86_400_000

/** Every draft, by its key. @type {Map<string, Draft>} */
const drafts = new Map(Object.entries(kept ?? {}))
/** The forms that have been given their drafts. @type {WeakSet<HTMLFormElement>} */
const restored = new WeakSet()
/** The fields whose last value could not be put in a safe place. @type {Set<string>} */
const unsaved = new Set()

/** Whether leaving the page now could lose some text. */
export function isUnsaved() {
  return unsaved.size > 0
}

/** @param {HTMLInputElement | HTMLTextAreaElement} field */
export function save(field) {
  const key = field.form?.dataset.draft
  const isAsItBegan = field instanceof HTMLInputElement && field.defaultChecked
  if (key) write(key, field.name, isAsItBegan ? '' : field.value)
}

/** Empties a form that has been sent. @param {HTMLFormElement} form */
export function forget(form) {
  const key = form.dataset.draft ?? ''
  form.reset()
  for (const [name] of typed(key)) {
    if (form.elements.namedItem(name)) write(key, name, '')
  }
}

/** Fills in the forms that are new on the page, and shows the drafts whose forms have gone. */
export function restore() {
  for (const form of forms().filter((form) => !restored.has(form))) {
    restored.add(form)
    for (const [name, value] of typed(form.dataset.draft ?? '')) fill(form, name, value)
  }
  showLeftOver()
}

function forms() {
  return [...document.forms].filter((form) => form.dataset.draft)
}

/** @param {string} key */
function formOf(key) {
  return forms().find((form) => form.dataset.draft === key)
}

/**
 * The names and values of the fields of a draft that hold anything.
 * @param {string} key
 * @returns {[string, string][]}
 */
function typed(key) {
  const fields = Object.entries(drafts.get(key) ?? {})
  return fields.filter(([, { value }]) => value !== '').map(([name, { value }]) => [name, value])
}

/**
 * @param {HTMLFormElement} form
 * @param {string} name
 * @param {string} value
 */
function fill(form, name, value) {
  const field = form.elements.namedItem(name)
  if (field instanceof HTMLTextAreaElement) field.value = value
  for (const radio of field instanceof RadioNodeList ? field : []) {
    radio.checked = value === '' ? radio.defaultChecked : radio.value === value
  }
  if (value !== '') form.closest('details')?.setAttribute('open', '')
}

/**
 * @param {string} key
 * @param {string} name
 * @param {string} value
 */
function write(key, name, value) {
  readStorage()
  const field = { value, at: Math.max(Date.now(), (drafts.get(key)?.[name]?.at ?? 0) + 1) }
  drafts.set(key, { ...drafts.get(key), [name]: field })
  unsaved.delete(`${key} ${name}`)
  try {
    localStorage.setItem(key, JSON.stringify(drafts.get(key)))
  } catch {
    if (!kept && value !== '') unsaved.add(`${key} ${name}`)
  }
  copyToBoard(key, name, field)
}

/**
 * @param {string} key
 * @param {string} name
 * @param {Field} field
 */
async function copyToBoard(key, name, { value, at }) {
  if (!kept) return
  const body = new URLSearchParams({ key, name, value, at: String(at) })
  // A short one is sent even if the page is left. Browsers refuse that for a long one.
  const sent = fetch('kept-drafts.mjs', { method: 'POST', body, keepalive: value.length < 1000 })
  const response = await sent.catch(() => null)
  const isLatest = drafts.get(key)?.[name]?.at === at
  if (!response?.ok && isLatest && value !== '') unsaved.add(`${key} ${name}`)
}

/** Takes in, and shows, each field that is newer in the browser's storage. Gives those. */
function readStorage() {
  /** @type {[string, string, Field][]} */
  const news = []
  for (const [key, draft] of stored()) {
    for (const [name, field] of Object.entries(draft)) {
      if (field.at > (drafts.get(key)?.[name]?.at ?? -1)) news.push([key, name, field])
    }
  }
  for (const [key, name, field] of news) {
    drafts.set(key, { ...drafts.get(key), [name]: field })
    const form = formOf(key)
    if (form) fill(form, name, field.value)
  }
  return news
}

/** Every draft in the storage, by its key. Those that were emptied long ago are removed. */
function stored() {
  /** @type {Map<string, Draft>} */
  const found = new Map()
  try {
    for (const [key, json] of Object.entries(localStorage).filter(([key]) => key.startsWith('draft '))) {
      // Release 0.2 stored no times.
      const draft = JSON.parse(json, (name, it) =>
        typeof it === 'string' && name !== 'value' ? { value: it, at: 0 } : it,
      )
      const matters = (/** @type {Field} */ it) => it.value !== '' || it.at > Date.now() - EMPTIED_FOR_MS
      if (Object.values(draft).some(matters)) found.set(key, draft)
      else localStorage.removeItem(key)
    }
  } catch {
    // The browser has no storage for this page, which `write` will find too.
  }
  return found
}

/** Shows what was typed about this task into fields that the page no longer has. */
function showLeftOver() {
  const box = document.getElementById('left-over')
  const [text, button] = [box?.querySelector('.prose'), box?.querySelector('button')]
  if (!box || !text || !button) return
  const own = [...drafts.keys()].filter((key) => key.startsWith(box.dataset.prefix ?? ''))
  const fields = own.flatMap((key) => typed(key).map(([name, value]) => ({ key, name, value })))
  const leftOver = fields.filter(({ key, name }) => !formOf(key)?.elements.namedItem(name))
  const texts = leftOver.filter(({ name }) => !name.startsWith('verdict.'))
  const words = texts.map(({ value }) => value).join('\n\n')
  if (text.textContent !== words) text.textContent = words
  box.hidden = words === ''
  button.onclick = () => {
    for (const { key, name } of leftOver) write(key, name, '')
    box.hidden = true
  }
}

for (const [key, name, field] of readStorage()) copyToBoard(key, name, field)
addEventListener('storage', () => {
  readStorage()
  showLeftOver()
})
