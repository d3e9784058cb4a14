/** The author's Dockerfile, relative to the project. */
export const dockerfile = 'generated/Dockerfile';

/** Which image to make of `dist/`, and with which tool. */
export interface ImageRequest {
  readonly root: string;
  readonly tag: string;
  readonly tool: string;
  readonly base?: string | undefined;
  readonly push?: boolean | undefined;
  /** Such as `linux/amd64,linux/arm64`. */
  readonly platform?: string | undefined;
}
