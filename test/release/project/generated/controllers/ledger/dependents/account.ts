// This file is yours: crdsmith wrote it once, and never touches it again.
import { ExternalDependent, type Context, type ExternalRef, type Live } from 'crdsmith';
import type { Ledger, AccountDependentContext, AccountInputs, LedgerModel } from '../model.gen.js';

/** The resource as it should be. */
export interface AccountDesired {
  name: string;
}

/** The resource as the outside system has it. It is updated when one of the desired fields differs. */
export interface AccountActual extends AccountDesired {
  id: string;
}

/** Get clients from `context.services`. `npm run plan` calls only `desired` and `fetch`. */
export class AccountDependent extends ExternalDependent<LedgerModel, 'account'> {
  desired(primary: Live<Ledger>, inputs: AccountInputs, context: AccountDependentContext): AccountDesired {
    return { name: 'gold' };
  }

  /** Look it up by `ref.id` or, if that is missing, by `ref.idempotencyKey`. Return `undefined` if it does not exist. */
  async fetch(
    ref: ExternalRef,
    primary: Live<Ledger>,
    context: Context<LedgerModel>,
  ): Promise<AccountActual | undefined> {
    const name = ref.id && context.services.accounts.get(ref.id);
    return name ? { id: ref.id!, name } : undefined;
  }

  /** Store `ref.idempotencyKey` with it, so that `fetch` finds it after a crash. */
  async create(
    desired: AccountDesired,
    ref: ExternalRef,
    primary: Live<Ledger>,
    context: Context<LedgerModel>,
  ): Promise<AccountActual> {
    const id = `account-${context.services.accounts.size + 1}`;
    context.services.accounts.set(id, desired.name);
    return { id, ...desired };
  }

  async update(
    actual: AccountActual,
    desired: AccountDesired,
    primary: Live<Ledger>,
    context: Context<LedgerModel>,
  ): Promise<AccountActual> {
    context.services.accounts.set(actual.id, desired.name);
    return { ...actual, ...desired };
  }

  async delete(actual: AccountActual, primary: Live<Ledger>, context: Context<LedgerModel>): Promise<void> {
    context.services.accounts.delete(actual.id);
  }
}
