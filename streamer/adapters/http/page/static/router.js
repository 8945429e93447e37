// All that is on view is in the address, so that any view can be shared. links.py writes the same addresses.
import { useEffect, useState } from "./vendor/hooks.js";

function current() {
  const [view, ...query] = location.hash.replace(/^#\/?/, "").split("?");
  return { view, query: Object.fromEntries(new URLSearchParams(query.join("?"))) };
}

export function useRoute() {
  const [route, setRoute] = useState(current);
  useEffect(() => {
    const update = () => setRoute(current());
    addEventListener("hashchange", update);
    update();
    return () => removeEventListener("hashchange", update);
  }, []);
  return route;
}

export function withQuery(path, query) {
  const text = new URLSearchParams(Object.entries(query).filter(([, value]) => value != null)).toString();
  return text ? `${path}?${text}` : path;
}

export const address = (view, query = {}) => withQuery(`#/${view}`, query);

/** Changes the view's settings, with no new entry in the browser's history. An empty value removes one. */
export function adjust(changes) {
  const { view, query } = current();
  for (const [name, value] of Object.entries(changes)) query[name] = value || null;
  location.replace(address(view, query));
}

/** Names the stream or test that a summary, an alert or an experiment's record is about. */
export function identity({ metric, experiment, labels }) {
  const named = Object.entries(labels).map(([name, value]) => [`label.${name}`, value]);
  return { ...(experiment ? { experiment } : { metric }), ...Object.fromEntries(named) };
}

export const linkTo = (record) => address(record.experiment ? "experiment" : "stream", identity(record));
