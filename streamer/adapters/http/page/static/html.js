// Templates. Whatever is put into one becomes text, never markup.
import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

// Control characters would be invisible, and direction marks would reorder the text around them.
const UNPRINTABLE = /[\p{Cc}\p{Zl}\p{Zp}\p{Bidi_Control}]/gu;

export const printable = (text) =>
  text.replace(UNPRINTABLE, (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`);

const shown = (child) =>
  typeof child === "string" ? printable(child) : Array.isArray(child) ? child.map(shown) : child;

export const html = htm.bind((type, props, ...children) => h(type, props, ...children.map(shown)));
