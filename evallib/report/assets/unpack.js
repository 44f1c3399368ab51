// The chart library, the figures and the page's scripts come compressed: see `packed` in page.py.

function unpacked(id) {
  const [length, text] = document.getElementById(id).textContent.replaceAll("~", "<").split(" ");
  const bytes = new Uint8Array(Number(length));
  for (let at = 0, filled = 0, bits = 0, held = 0; filled < bytes.length; at += 2) {
    bits = (bits << 13) | ((text.charCodeAt(at) - 35) * 91 + text.charCodeAt(at + 1) - 35);
    for (held += 13; held >= 8; held -= 8) bytes[filled++] = bits >> (held - 8);
  }
  return new Response(new Response(bytes).body.pipeThrough(new DecompressionStream("deflate"))).text();
}

const [library, figures, scripts] = await Promise.all(["library", "figures", "scripts"].map(unpacked));
globalThis.report = JSON.parse(figures);
for (const [type, text] of [["text/javascript", library], ["module", scripts]]) {
  document.body.append(Object.assign(document.createElement("script"), { type, text }));
}
