// What the config says, for every part of the page.
import { useContext } from "./vendor/hooks.js";
import { createContext } from "./vendor/preact.js";

export const Outline = createContext();

export function useOutline() {
  const outline = useContext(Outline);
  const among = (items) => (name) => items.find((each) => each.name === name);
  const [metric, experiment] = [among(outline.metrics), among(outline.experiments)];
  const sourceOf = (name) => among(outline.sources)((metric(name) ?? experiment(name))?.source);
  return { ...outline, metric, experiment, sourceOf };
}
