// One piece of work at a time, with its status, its progress and a way to cancel it.

export class Activity {
  #running = null;

  // The `buttons` that start it do nothing while it runs, and show that.
  constructor(element, buttons) {
    this.buttons = buttons;
    this.bar = element.querySelector("progress");
    this.status = element.querySelector("[role=status]");
    this.error = element.querySelector("[role=alert]");
    element.querySelector("button").addEventListener("click", () => {
      this.stop("Cancelled.");
      buttons[0].focus();
    });
  }

  get isRunning() {
    return this.#running !== null;
  }

  // `work` gets a signal and a way to say how it is going, and returns what to say at its end.
  async run(status, work) {
    this.stop(status);
    const own = new AbortController();
    this.#mark(own);
    const say = (words, share) => {
      if (own.signal.aborted) return;
      this.status.textContent = words;
      if (share !== undefined) this.bar.value = share;
    };
    try {
      say((await work({ signal: own.signal, say })) ?? "");
    } catch (error) {
      if (!own.signal.aborted) this.fail(error);
    } finally {
      if (this.#running === own) this.#mark(null);
    }
  }

  stop(status = "") {
    this.#running?.abort();
    this.#mark(null);
    this.status.textContent = status;
    this.error.textContent = "";
  }

  fail(error) {
    this.status.textContent = "";
    this.error.textContent = error.message;
    this.error.scrollIntoView({ block: "nearest" });
  }

  #mark(running) {
    this.#running = running;
    this.bar.removeAttribute("value");
    this.bar.parentElement.hidden = !running;
    for (const button of this.buttons) button.ariaDisabled = running ? "true" : null;
  }
}
