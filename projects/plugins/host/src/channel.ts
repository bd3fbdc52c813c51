// The protocol's own socket, which nothing that a plugin prints or starts can reach.

import { writeSync } from 'node:fs'
import { Socket } from 'node:net'
import type { Incoming, Outgoing } from './protocol.ts'

const FD = 3
const nap = new Int32Array(new SharedArrayBuffer(4))

/** JSON that other languages can read: a lone surrogate becomes U+FFFD. */
export function stringify(value: unknown): string {
  const json = JSON.stringify(value) ?? 'null'
  if (!json.includes('\\ud')) return json
  return json.replace(/\\(?:\\|ud[89a-f]\w\w)/g, (found) => (found === '\\\\' ? found : '\\ufffd'))
}

/** Sends synchronously, so that the message is out even if the next statement never returns. */
export function send(message: Outgoing): void {
  const bytes = Buffer.from(`${stringify(message)}\n`)
  for (let sent = 0; sent < bytes.length; ) {
    try {
      sent += writeSync(FD, bytes, sent)
    } catch (error) {
      // Anything but a full socket means that the supervisor has gone, and SIGTERM is on its way.
      if ((error as NodeJS.ErrnoException).code !== 'EAGAIN') return
      Atomics.wait(nap, 0, 0, 1)
    }
  }
}

export function listen(receive: (message: Incoming) => void, closed: () => void): void {
  let partial = ''
  const socket = new Socket({ fd: FD, readable: true, writable: false }).setEncoding('utf8')
  socket.on('data', (text: string) => {
    const lines = text.split('\n')
    lines[0] = partial + lines[0]
    partial = lines.pop() ?? ''
    for (const line of lines) receive(JSON.parse(line))
  })
  socket.on('error', closed).on('end', closed)
}
