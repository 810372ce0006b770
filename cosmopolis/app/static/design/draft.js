// The unsaved draft: its texts, its undo history, and the queue of requests that change it.
import { showToast } from "../dom.js";
import { makeUrl, postJson } from "../requests.js";

const MAX_UNDO_COUNT = 200;
const STORAGE_KEY = makeUrl("/design");

const hasSameTexts = (first, second) => Object.keys(first).every((name) => first[name] === (second[name] ?? first[name]));

/** Dispatches "change" after each request. Its `detail` is true if the forms have to be built again. */
export class Draft extends EventTarget {
  /** The server's last description of the draft. */
  state = { texts: {}, saved_texts: {} };
  undoStack = [];
  redoStack = [];
  pendingCount = 0;
  #queue = Promise.resolve();
  #needsRebuild = false;
  /** The field that is being typed in, with the texts from before its first keystroke. */
  #typing = null;
  #queuedTyping = null;

  get isModified() {
    return !hasSameTexts(this.state.texts, this.state.saved_texts);
  }

  post(action, body = {}) {
    const { texts, saved_texts } = this.state;
    return postJson(`/design/${action}`, { texts, saved_texts, ...body });
  }

  /** Load the study, with the edits that this tab had before a reload. */
  async open() {
    const { edits, ...stored } = JSON.parse(sessionStorage.getItem(STORAGE_KEY)) ?? {};
    await this.#enqueue(true, async () => {
      this.state = await this.post("edit", stored);
      if (this.isModified) this.undoStack = [this.state.saved_texts];
    });
    if (edits) await this.applyEdits(edits);
    await this.mergeSavedFiles();
  }

  /** Apply a list of edits as one undo step. A function that returns the list is called after all earlier edits. */
  applyEdits(edits) {
    return this.#enqueue(true, () => this.#commit({ edits: typeof edits === "function" ? edits() : edits }));
  }

  /**
   * Apply what has been typed in the field `fieldId`: `edits`, or whole `texts`. All of a field's keystrokes are one
   * edit, so a key that is emptied and typed again keeps its comment and position.
   */
  applyTyping(fieldId, change) {
    if (this.#queuedTyping?.fieldId === fieldId) {
      this.#queuedTyping.change = change;
      return this.#storeDraft(change);
    }
    const entry = { fieldId, change };
    this.#enqueue(false, async () => {
      if (this.#queuedTyping === entry) this.#queuedTyping = null;
      const isContinued = this.#typing?.fieldId === fieldId;
      const { texts } = isContinued ? this.#typing : this.state;
      const state = await this.post("edit", { edits: entry.change.edits, texts: { ...texts, ...entry.change.texts } });
      if (!isContinued) this.#pushUndo();
      this.#typing = { fieldId, texts };
      this.state = state;
    });
    this.#queuedTyping = entry;
    return this.#storeDraft(change);
  }

  undo() {
    return this.#restore("undoStack", "redoStack");
  }

  redo() {
    return this.#restore("redoStack", "undoStack");
  }

  /** Return to the files as they are now. Undo brings the edits back, unless the files have changed. */
  discard() {
    return this.#enqueue(true, async () => {
      const { saved_texts } = this.state;
      await this.#commit({ texts: {}, saved_texts: {} });
      if (!hasSameTexts(saved_texts, this.state.saved_texts)) this.undoStack = [];
    });
  }

  mergeSavedFiles() {
    return this.#enqueue(false, () => this.#merge());
  }

  /** Save if `confirmSave()` resolves to true. After a conflict with an outside edit, nothing is saved. */
  save(confirmSave) {
    return this.#enqueue(false, async () => {
      if ((await this.#merge()) || !this.isModified || !(await confirmSave())) return;
      this.state.saved_texts = await this.post("save");
      this.#typing = null;
      showToast("Saved.");
    });
  }

  /** Take in edits that were made outside. Resolve to whether any of them replaced an edit of this draft. */
  async #merge() {
    const state = await this.post("merge");
    if (!state) return false;
    // An undo across the merge would revert the outside edit.
    Object.assign(this, { state, undoStack: [], redoStack: [] });
    this.#typing = null;
    this.#needsRebuild = true;
    const message = "The study was changed outside this tab, and those changes are now shown.";
    if (!state.conflicts.length) showToast(message);
    else showToast(`${message} They replace your unsaved edits of: ${state.conflicts.join(", ")}.`, "warning");
    return state.conflicts.length > 0;
  }

  async #commit(body) {
    const state = await this.post("edit", body);
    if (!hasSameTexts(state.texts, this.state.texts)) this.#pushUndo();
    this.state = state;
  }

  #pushUndo() {
    this.undoStack = [...this.undoStack.slice(1 - MAX_UNDO_COUNT), this.state.texts];
    this.redoStack = [];
  }

  #restore(source, target) {
    return this.#enqueue(true, async () => {
      if (!this[source].length) return;
      const state = await this.post("edit", { texts: this[source].at(-1) });
      this[source].pop();
      this[target].push(this.state.texts);
      this.state = state;
    });
  }

  #enqueue(rebuildsForms, action) {
    this.pendingCount += 1;
    this.#queuedTyping = null;
    this.dispatchEvent(new Event("request"));
    const result = this.#queue.then(action).finally(() => {
      if (rebuildsForms) this.#typing = null;
      this.#needsRebuild ||= rebuildsForms;
      this.pendingCount -= 1;
      if (!this.state.values) return;
      this.#storeDraft(this.#queuedTyping?.change);
      // Forms are built only from a state that includes every keystroke.
      const detail = this.#needsRebuild && !this.pendingCount;
      if (detail) this.#needsRebuild = false;
      this.dispatchEvent(new CustomEvent("change", { detail }));
    });
    this.#queue = result.catch(() => {});
    return result.then();
  }

  /** Keep the draft across a reload, with the typed `change` that the server has not answered yet. */
  #storeDraft(change) {
    const { texts, saved_texts } = this.state;
    sessionStorage.removeItem(STORAGE_KEY);
    if (!this.isModified && !change) return;
    try {
      const stored = { texts: { ...texts, ...change?.texts }, saved_texts, edits: change?.edits };
      sessionStorage.setItem(STORAGE_KEY, JSON.stringify(stored));
    } catch {
      showToast("This study is too large to keep unsaved edits across a reload. Save before you leave.", "warning");
    }
  }
}
