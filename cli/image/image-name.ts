import { UserError } from '../../generator/input/problems.js';

/** Refuses an image's name that a tool could take for a flag, or that no registry would accept. */
export function checkImageName(name: string): void {
  if (!/^[A-Za-z0-9[][\w./:@[\]-]*$/.test(name))
    throw new UserError(`"${name}" is not an image name, such as registry.example.com/team/operator:1.0.`);
}
