// Joins the keyboard and the screen to a machine's serial port.
import {Terminal} from "./terminal.js";

const [panel, screen, keys, button, state] = ["console", "screen", "keys", "connect", "console-state"].map((id) => document.getElementById(id));
const terminal = new Terminal();
let socket, painting;

const sequences = {
  Enter: "\r", Backspace: "\x7f", Tab: "\t", Escape: "\x1b",
  ArrowUp: "\x1b[A", ArrowDown: "\x1b[B", ArrowRight: "\x1b[C", ArrowLeft: "\x1b[D", Home: "\x1b[H", End: "\x1b[F",
  Insert: "\x1b[2~", Delete: "\x1b[3~", PageUp: "\x1b[5~", PageDown: "\x1b[6~",
  F1: "\x1bOP", F2: "\x1bOQ", F3: "\x1bOR", F4: "\x1bOS", F5: "\x1b[15~", F6: "\x1b[17~",
  F7: "\x1b[18~", F8: "\x1b[19~", F9: "\x1b[20~", F10: "\x1b[21~", F11: "\x1b[23~", F12: "\x1b[24~",
};

function paint() {
  painting ??= setTimeout(() => {
    painting = undefined;
    const following = screen.scrollHeight - screen.scrollTop - screen.clientHeight < 20;
    screen.replaceChildren(...terminal.nodes());
    if (following) screen.scrollTop = screen.scrollHeight;
  }, 30);
}

function connect() {
  const decoder = new TextDecoder();
  let refusal;
  socket = new WebSocket(location.origin.replace("http", "ws") + panel.dataset.socket);
  socket.binaryType = "arraybuffer";
  state.textContent = "Connecting…";
  button.textContent = "Disconnect";
  socket.onopen = () => {
    state.textContent = "Connected. If the screen stays empty, press Enter.";
    keys.disabled = false;
    keys.focus({preventScroll: true});
  };
  socket.onmessage = ({data}) => {
    if (typeof data === "string") {
      refusal = data;
      return;
    }
    terminal.write(decoder.decode(data, {stream: true}));
    paint();
  };
  socket.onclose = ({reason}) => {
    state.textContent = refusal ?? (reason ? "Disconnected: " + reason : "Disconnected.");
    if (document.activeElement === keys) button.focus();
    socket = undefined;
    keys.disabled = true;
    button.textContent = "Connect";
  };
}

function send(text) {
  if (socket?.readyState === WebSocket.OPEN) socket.send(new TextEncoder().encode(text));
  screen.scrollTop = screen.scrollHeight;
}

function sequenceOf({key, ctrlKey, altKey, metaKey, shiftKey}) {
  if (altKey || metaKey || (shiftKey && (ctrlKey || key === "Tab" || key === "Insert"))) return undefined; // these are the browser's
  if (ctrlKey) return /^[a-uw-z[\\\]]$/.test(key) ? String.fromCharCode(key.toUpperCase().charCodeAt(0) - 64) : undefined; // Ctrl+V pastes
  return sequences[key];
}

button.addEventListener("click", () => socket ? socket.close() : connect());
screen.addEventListener("click", () => getSelection().isCollapsed && keys.focus({preventScroll: true}));
keys.addEventListener("keydown", (event) => {
  const sequence = sequenceOf(event);
  if (sequence) {
    event.preventDefault();
    send(sequence);
  }
});
// Text comes this way from any keyboard, a phone's too, and from the clipboard.
for (const type of ["input", "compositionend"]) {
  keys.addEventListener(type, (event) => {
    if (event.isComposing) return;
    if (keys.value) send(keys.value.replaceAll("\n", "\r"));
    keys.value = "";
  });
}
