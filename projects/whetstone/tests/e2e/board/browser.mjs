// One page in real Chromium, driven by lines of JSON: `[METHOD, ...ARGUMENTS]` calls that method
// of Playwright's page. Each answer also lists whatever the page did that it must never do.

import { createRequire } from 'node:module'
import { createInterface } from 'node:readline'

const [playwright, executablePath, patience] = process.argv.slice(2)
const { chromium } = createRequire(import.meta.url)(playwright)
const args = [
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]
const browser = await chromium.launch({ executablePath, args })
const page = await browser.newPage()
page.setDefaultTimeout(Number(patience))

const faults = []
page.on('pageerror', (error) => faults.push(error.message))
page.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()))
page.on('request', (it) => new URL(it.url()).hostname === '127.0.0.1' || faults.push(it.url()))

const own = {
  texts: (selector) => page.locator(selector).allTextContents(),
  keys: async (...keys) => {
    for (const key of keys) await page.keyboard.press(key)
  },
}

for await (const line of createInterface({ input: process.stdin })) {
  const [method, ...rest] = JSON.parse(line)
  const value = await (own[method] ?? page[method].bind(page))(...rest).catch((error) => {
    faults.push(error.message)
  })
  // Playwright's handles are no data.
  const isData = Array.isArray(value) || typeof value !== 'object'
  console.log(JSON.stringify({ value: isData ? value : null, faults }))
}
await browser.close()
