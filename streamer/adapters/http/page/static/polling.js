// Keeps answers fresh, and asks less often of a service that is slow to give them.
import { useContext, useEffect, useState } from "./vendor/hooks.js";
import { createContext } from "./vendor/preact.js";

export const IsLive = createContext(true);

const PATIENCE_MS = 30_000;
const REST_PER_WAIT = 5;
const LONGEST_REST_MS = 10_000;

async function ask(path, body, signal) {
  const options = { signal: AbortSignal.any([signal, AbortSignal.timeout(PATIENCE_MS)]), cache: "no-store" };
  try {
    // `fetch` refuses an address that has inherited a password from the page's own.
    const url = new URL(path, location.origin + location.pathname);
    const response = await fetch(url, body ? { ...options, method: "POST", body } : options);
    const data = await response.json();
    // The service's clock, since the viewer's may be wrong.
    const now = Date.parse(response.headers.get("Date")) / 1000;
    return response.ok ? { data, now, body, error: null } : { error: data.error };
  } catch {
    return { error: "the service does not answer" };
  }
}

/** The last good `data` stays while a new path loads, and beside an `error`. A null path asks nothing. */
export function usePoll(path, { body, everyMs = 1000 } = {}) {
  const isLive = useContext(IsLive);
  const [state, setState] = useState({});
  useEffect(() => {
    if (!path) return;
    const stop = new AbortController();
    let timer;
    async function poll() {
      const started = performance.now();
      const answer = await ask(path, body, stop.signal);
      if (stop.signal.aborted) return;
      setState((before) => ({ ...before, ...answer }));
      const rest = Math.min(REST_PER_WAIT * (performance.now() - started), LONGEST_REST_MS);
      // A hidden tab is given no frames, so it asks nothing until it is seen again.
      const again = () => requestAnimationFrame(() => stop.signal.aborted || poll());
      if (isLive) timer = setTimeout(again, Math.max(everyMs, rest));
    }
    poll();
    return () => {
      stop.abort();
      clearTimeout(timer);
    };
  }, [path, body, everyMs, isLive]);
  return state;
}
