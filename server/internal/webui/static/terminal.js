// A terminal of 80 by 25 that knows what firmware, loaders and shells need: the cursor, erasing, and highlights.
const columns = 80, rows = 25, linesKept = 2000;
const blank = {char: " ", inverse: false};
const emptyLine = () => Array(columns).fill(blank);
const within = (value, size) => Math.min(Math.max(value, 0), size - 1);

// Each matches at the start of what is left: a control sequence, a title, another escape, or one character.
const token = /\x1b\[([0-?]{0,64})[ -/]{0,4}([@-~])|\x1b\][^\x07\x1b]{0,256}(?:\x07|\x1b\\)|\x1b[ -/]{0,4}([0-Z\\^-~])|([^\x1b])/uy;
const unfinished = /\x1b(?:\[[ -?]{0,68}|\][^\x07\x1b]{0,256}\x1b?|[ -/]{0,4})$/y;

export class Terminal {
  #history = [];
  #lines = Array.from({length: rows}, emptyLine);
  #row = 0;
  #column = 0;
  #saved = [0, 0];
  #reverse = false;
  #lightBackground = false;
  #pending = "";

  write(text) {
    text = this.#pending + text;
    this.#pending = "";
    for (let at = 0; at < text.length;) {
      token.lastIndex = unfinished.lastIndex = at;
      const match = token.exec(text);
      if (!match && unfinished.test(text)) {
        this.#pending = text.slice(at);
        return;
      }
      at += match ? match[0].length : 1;
      const [, parameters, command, escape, char] = match ?? [];
      if (char) this.#put(char);
      else if (command && !/^[<-?]/.test(parameters)) this.#control(command, parameters.split(";").map(Number));
      else if (escape) this.#escape(escape);
    }
  }

  #put(char) {
    if (char === "\r") this.#column = 0;
    else if (char === "\n") this.#lineFeed();
    else if (char === "\b") this.#moveTo(this.#row, this.#column - 1);
    else if (char === "\t") this.#moveTo(this.#row, (this.#column | 7) + 1);
    else if (!/[\p{Cc}\p{Cf}]/u.test(char)) {
      if (this.#column === columns) {
        this.#column = 0;
        this.#lineFeed();
      }
      this.#lines[this.#row][this.#column++] = {char, inverse: this.#reverse || this.#lightBackground};
    }
  }

  #moveTo(row, column) {
    this.#row = within(row, rows);
    this.#column = within(column, columns);
  }

  #lineFeed() {
    if (this.#row < rows - 1) this.#row++;
    else this.#scroll(1);
  }

  #scroll(count) {
    for (const line of this.#lines.splice(0, count)) {
      this.#history.push(line.map((cell) => cell.char).join("").trimEnd() + "\n");
      this.#lines.push(emptyLine());
    }
    if (this.#history.length > 2 * linesKept) this.#history.splice(0, linesKept);
  }

  // Firmware clears the screen often, and what it said before may be why it failed.
  #clear() {
    this.#scroll(this.#lines.findLastIndex((line) => line.some((cell) => cell.char !== " ")) + 1);
    this.#lines = this.#lines.map(emptyLine);
  }

  #escape(command) {
    if (command === "7") this.#saved = [this.#row, this.#column];
    else if (command === "8") this.#moveTo(...this.#saved);
    else if (command === "c") {
      this.#clear();
      this.#moveTo(0, 0);
      this.#setStyle(0);
    }
  }

  #control(command, parameters) {
    const [first, second] = parameters, count = Math.min(first || 1, columns);
    const row = this.#row, column = within(this.#column, columns), line = this.#lines[row];
    switch (command) {
      case "A": return this.#moveTo(row - count, column);
      case "B": return this.#moveTo(row + count, column);
      case "C": return this.#moveTo(row, column + count);
      case "D": return this.#moveTo(row, column - count);
      case "G": return this.#moveTo(row, count - 1);
      case "d": return this.#moveTo(count - 1, column);
      case "H": case "f": return this.#moveTo(count - 1, (second || 1) - 1);
      case "s": return this.#escape("7");
      case "u": return this.#escape("8");
      case "X": return line.fill(blank, column, column + count);
      case "P": return line.push(...line.splice(column, count).fill(blank));
      case "@": return this.#lines[row] = line.toSpliced(column, 0, ...Array(count).fill(blank)).slice(0, columns);
      case "K": return line.fill(blank, first ? 0 : column, first === 1 ? column + 1 : columns);
      case "J":
        if (first > 1 || (!first && row + column === 0)) return this.#clear();
        this.#lines = this.#lines.map((other, at) => (first ? at < row : at > row) ? emptyLine() : other);
        return this.#control("K", parameters);
      case "m":
        for (const code of parameters) {
          if (code === 38 || code === 48) break; // the numbers of a colour follow
          this.#setStyle(code);
        }
    }
  }

  // Menus mark their choice by reverse video, or by a background that is neither black nor blue.
  #setStyle(code) {
    if (code === 0 || code === 7 || code === 27) this.#reverse = code === 7;
    if (code === 0 || (code >= 40 && code <= 49)) this.#lightBackground = ![0, 40, 44, 49].includes(code);
  }

  // nodes returns the history and the screen, as text and as spans of highlighted text.
  nodes() {
    const runs = [{text: this.#history.join(""), inverse: false}];
    for (const [row, line] of this.#lines.entries()) {
      for (const [column, cell] of [...line, {char: "\n", inverse: false}].entries()) {
        const inverse = cell.inverse !== (row === this.#row && column === this.#column);
        if (runs.at(-1).inverse !== inverse) runs.push({text: "", inverse});
        runs.at(-1).text += cell.char;
      }
    }
    return runs.map(({text, inverse}) => inverse ? Object.assign(document.createElement("span"), {className: "inverse", textContent: text}) : text);
  }
}
