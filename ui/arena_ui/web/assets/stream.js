// Gradio's server closes a page's event stream when nothing is pending. If a new event is accepted before the page
// has read that, the page opens no new stream, and the event's result never shows. So go on to a new one for it.
(() => {
  const plain = window.fetch;
  const joined = new Set();
  const completed = new Set();

  async function relay(response, reopen, out) {
    for (;;) {
      const reader = response.body.pipeThrough(new TextDecoderStream()).getReader();
      let unfinished = "";
      let goesOn = false;
      for (let chunk; !(chunk = await reader.read()).done; ) {
        const messages = (unfinished + chunk.value).split("\n\n");
        unfinished = messages.pop();
        for (const message of messages) {
          const { msg, event_id } = message.startsWith("data:") ? JSON.parse(message.slice(5)) : {};
          if (msg === "process_completed") completed.add(event_id);
          goesOn = msg === "close_stream" && [...joined].some((id) => !completed.has(id));
          if (!goesOn) out.enqueue(`${message}\n\n`);
        }
      }
      if (!goesOn) return out.close();
      response = await reopen();
    }
  }

  window.fetch = async (input, options) => {
    const address = String(input.url ?? input);
    const response = await plain(input, options);
    if (response.ok && address.includes("/queue/join")) joined.add((await response.clone().json()).event_id);
    if (!response.ok || !address.includes("/queue/data")) return response;
    const start = (out) => void relay(response, () => plain(input, options), out).catch((error) => out.error(error));
    return new Response(new ReadableStream({ start }).pipeThrough(new TextEncoderStream()), response);
  };
})();
