// A message of the demo's chat, which its admin table also edits.

export interface Message {
  id: number;
  version: number;
  text: string;
  /** A pinned message cannot be deleted. */
  pinned: boolean;
  /** Made up by the sender, so that sending twice posts once. */
  clientId?: string;
}
