"use strict";
const form = document.getElementById("form");

async function show(key) {
  const headers = key ? { Authorization: `Bearer ${key}` } : {};
  const reply = await fetch("openapi.json", { headers });
  form.hidden = reply.ok;
  if (!reply.ok) return;
  const docs = SwaggerUIBundle({
    // Behind a proxy, the routes are under this page's prefix.
    spec: { ...await reply.json(), servers: [{ url: new URL(".", location).href }] },
    dom_id: "#docs",
    onComplete: () => key && docs.preauthorizeApiKey("key", key),
  });
}

form.addEventListener("submit", (event) => {
  event.preventDefault();
  show(document.getElementById("key").value);
});
show();
