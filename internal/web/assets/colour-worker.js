// A grammar can take very long over some texts, so this runs beside the page.
import hljs from "./highlightjs/highlight.min.js";

/** @param {MessageEvent<{id: number, language: string, texts: string[]}>} message */
onmessage = ({ data: { id, language, texts } }) => {
  const marked = hljs.getLanguage(language) ? texts.map((text) => hljs.highlight(text, { language }).value) : [];
  postMessage({ id, marked });
};
