// Keeps what is typed into a form in the browser's storage, until the form has been sent. A draft
// belongs to one reader, one task and one form; a review's form is that of one candidate.

/** @typedef {Record<string, string>} Draft What differs from the empty form, by the field's name. */

/** The forms that have been given their drafts. @type {WeakSet<HTMLFormElement>} */
const restored = new WeakSet()
let hasFailedToSave = false

/** Whether leaving the page now would lose some text. */
export function isUnsaved() {
  return hasFailedToSave && hasDraft()
}

export function hasDraft() {
  return forms().some((form) => Object.keys(read(form)).length > 0)
}

/** @param {HTMLFormElement} form */
export function save(form) {
  const key = form.dataset.draft
  if (!key) return
  const draft = { ...unasked(form, stored().get(key) ?? {}), ...read(form) }
  try {
    if (Object.keys(draft).length > 0) localStorage.setItem(key, JSON.stringify(draft))
    else localStorage.removeItem(key)
  } catch {
    hasFailedToSave = true
  }
}

/** Empties a form that has been sent. @param {HTMLFormElement} form */
export function forget(form) {
  form.reset()
  save(form)
}

/** Fills in the forms that are new on the page, and shows the drafts whose forms have gone. */
export function restore() {
  const drafts = stored()
  for (const form of forms()) {
    const key = form.dataset.draft ?? ''
    const draft = drafts.get(key) ?? {}
    if (!restored.has(form)) fill(form, draft)
    restored.add(form)
    drafts.set(key, unasked(form, draft))
  }
  showLeftOver(drafts)
}

function forms() {
  return [...document.forms].filter((form) => form.dataset.draft)
}

/** @param {HTMLFormElement} form */
function read(form) {
  /** @type {Draft} */
  const draft = {}
  for (const field of form.elements) {
    const isChosen = field instanceof HTMLInputElement && field.checked && !field.defaultChecked
    const isTyped = field instanceof HTMLTextAreaElement && field.value !== ''
    if (isChosen || isTyped) draft[field.name] = field.value
  }
  return draft
}

/**
 * @param {HTMLFormElement} form
 * @param {Draft} draft
 */
function fill(form, draft) {
  for (const [name, value] of Object.entries(draft)) {
    const field = form.elements.namedItem(name)
    if (field instanceof RadioNodeList || field instanceof HTMLTextAreaElement) field.value = value
    form.closest('details')?.setAttribute('open', '')
  }
}

/**
 * The part of `draft` that has no field any more, since someone else has answered that question.
 * @param {HTMLFormElement} form
 * @param {Draft} draft
 */
function unasked(form, draft) {
  return Object.fromEntries(Object.entries(draft).filter(([name]) => !form.elements.namedItem(name)))
}

/** Every draft in the storage, by its key. */
function stored() {
  /** @type {Map<string, Draft>} */
  const drafts = new Map()
  try {
    for (const [key, value] of Object.entries(localStorage)) {
      if (key.startsWith('draft ')) drafts.set(key, JSON.parse(value))
    }
  } catch {
    hasFailedToSave = true
  }
  return drafts
}

/** @param {Map<string, Draft>} drafts */
function showLeftOver(drafts) {
  const box = document.getElementById('left-over')
  const [text, button] = [box?.querySelector('.prose'), box?.querySelector('button')]
  if (!box || !text || !button) return
  const own = [...drafts].filter(([key]) => key.startsWith(box.dataset.prefix ?? ''))
  const texts = own.flatMap(([, draft]) =>
    Object.entries(draft).filter(([name]) => !name.startsWith('verdict.')),
  )
  const words = texts.map(([, value]) => value).join('\n\n')
  if (text.textContent !== words) text.textContent = words
  box.hidden = words === ''
  button.onclick = () => {
    for (const [key] of own) localStorage.removeItem(key)
    forms().forEach(save)
    box.hidden = true
  }
}
