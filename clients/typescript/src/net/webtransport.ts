import { Fault } from "../wire/fault.js";
import { frame, Frames } from "./frames.js";
import type { Dial, Receiver, Transport } from "./transport.js";

/** How long the server has to read a Goodbye and close the session. */
const LINGER_MS = 2000;

function ignore(): void {
  // The end of a session fails all that is under way on it. The reader of the stream reports that, once.
}

function hashBytes(hash: string): Uint8Array<ArrayBuffer> {
  if (!/^[0-9a-f]{64}$/i.test(hash)) throw new RangeError("a certificate's hash is 64 hexadecimal digits");
  return Uint8Array.from(hash.match(/../g) ?? [], (byte) => parseInt(byte, 16));
}

async function eachChunk(stream: ReadableStream<Uint8Array>, take: (chunk: Uint8Array) => void): Promise<void> {
  const reader = stream.getReader();
  for (let next; !(next = await reader.read()).done;) take(next.value);
}

function transportOf(session: WebTransport, stream: WebTransportBidirectionalStream): Transport {
  const messages = (stream.writable as WritableStream<Uint8Array>).getWriter();
  // The standard has replaced `writable` with `createWritable`, and browsers have one or both.
  const lane = session.datagrams as {
    writable: WritableStream<Uint8Array>;
    createWritable?(): WritableStream<Uint8Array>;
  };
  const datagrams = (lane.createWritable?.() ?? lane.writable).getWriter();
  return {
    name: "WebTransport",
    listen(receiver: Receiver) {
      const frames = new Frames();
      eachChunk(session.datagrams.readable as ReadableStream<Uint8Array>, (datagram) => {
        receiver.datagram(datagram);
      }).catch(ignore);
      void eachChunk(stream.readable as ReadableStream<Uint8Array>, (chunk) => {
        for (const message of frames.read(chunk)) receiver.message(message);
      })
        .catch((error: unknown) => {
          if (error instanceof Fault) receiver.malformed(error);
        })
        .finally(() => {
          receiver.closed();
        });
    },
    send(message) {
      messages.write(frame(message)).catch(ignore);
    },
    sendDatagram(datagram) {
      datagrams.write(datagram).catch(ignore);
    },
    close(linger) {
      messages.close().catch(ignore);
      setTimeout(
        () => {
          session.close();
        },
        linger ? LINGER_MS : 0,
      );
    },
  };
}

/** Dials `https://HOST:PORT/wt`. Give the hash, in hexadecimal, of a certificate that no authority has signed. */
export function webTransport(url: string, certificateHash?: string): Dial {
  const options =
    certificateHash === undefined
      ? {}
      : { serverCertificateHashes: [{ algorithm: "sha-256", value: hashBytes(certificateHash) }] };
  return async (signal) => {
    const session = new WebTransport(url, options);
    const close = () => {
      session.close();
    };
    session.closed.catch(ignore);
    signal.addEventListener("abort", close);
    try {
      await session.ready;
      return transportOf(session, await session.createBidirectionalStream());
    } catch (error) {
      close();
      throw error;
    } finally {
      signal.removeEventListener("abort", close);
    }
  };
}
