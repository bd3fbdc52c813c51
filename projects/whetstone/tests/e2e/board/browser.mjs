// One browser for all the tests. Each connection to the socket gets a page with storage of its own,
// and drives it with lines of JSON: `[METHOD, ...ARGUMENTS]` calls that method of Playwright's page.
// Each answer also lists whatever the page did that it must never do.
//
// When standard input ends, as it does with the tests, this closes the browser and removes `folder`.

import { once } from 'node:events'
import { rmSync } from 'node:fs'
import { createRequire } from 'node:module'
import { createServer } from 'node:net'
import { createInterface } from 'node:readline'

const [playwright, engine, executablePath, patience, socket, folder] = process.argv.slice(2)
const { chromium, firefox } = createRequire(import.meta.url)(playwright)
const unusedFeatures = [
  // These render Chromium's own interface for every window, at twice the cost of a test's page.
  'InitialWebUI',
  'PreloadTopChromeWebUI',
  'WebUIOmniboxAimPopup',
  'WebUIOmniboxPopup',
  // These start a process or a frame ahead of a navigation.
  'RenderDocument',
  'SpareRendererForSitePerProcess',
  // This list replaces Playwright's, from which the tests need the rest.
  'AimEnabled',
  'AvoidUnnecessaryBeforeUnloadCheckSync',
  'DestroyProfileOnBrowserClose',
  'HttpsUpgrades',
  'MediaRouter',
  'NetworkTimeServiceQuerying',
  'OptimizationHints',
  'PaintHolding',
  'Translate',
]
const args = [
  `--disable-features=${unusedFeatures}`,
  '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1',
  '--disable-software-rasterizer',
  '--disable-gpu',
  '--disable-quic',
  '--no-first-run',
  '--disable-background-networking',
  '--disable-component-update',
  '--disable-sync',
]
// This channel drives a stock Firefox, over WebDriver BiDi. With no DNS it stays on loopback.
const stock = { channel: 'moz-firefox', firefoxUserPrefs: { 'network.dns.disabled': true } }
const browser = await (engine === 'firefox'
  ? firefox.launch({ executablePath, ...stock })
  : chromium.launch({ executablePath, args }))
await once(createServer(drive).listen(socket), 'listening')
console.log('ready')

await once(process.stdin.resume(), 'end')
await browser.close()
rmSync(folder, { recursive: true })
process.exit()

async function drive(connection) {
  const context = await browser.newContext()
  context.setDefaultTimeout(Number(patience))

  const faults = []
  context.on('weberror', (it) => faults.push(it.error().message))
  context.on('console', (line) => /Content.Security.Policy/i.test(line.text()) && faults.push(line.text()))
  context.on('request', (it) => new URL(it.url()).hostname === '127.0.0.1' || faults.push(it.url()))

  const tabs = [await context.newPage()]
  let page = tabs[0]
  const own = {
    texts: (selector) => page.locator(selector).allTextContents(),
    tab: async (index) => {
      tabs[index] ??= await context.newPage()
      page = tabs[index]
      await page.bringToFront()
    },
    keys: async (...keys) => {
      for (const key of keys) await page.keyboard.press(key)
    },
  }

  for await (const line of createInterface({ input: connection })) {
    const [method, ...rest] = JSON.parse(line)
    const value = await (own[method] ?? page[method].bind(page))(...rest).catch((error) => {
      faults.push(error.message)
    })
    // Playwright's handles are no data.
    const isData = Array.isArray(value) || typeof value !== 'object'
    connection.write(`${JSON.stringify({ value: isData ? value : null, faults })}\n`)
  }
  // The last test's page may be closing while the browser does.
  await context.close().catch(() => {})
}
