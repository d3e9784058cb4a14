import ts from 'typescript';
import { isMadeByCrdsmith, isOpaque, type Use } from './uses.js';

/** What breaks, after the path that leads to it, such as `.get(key): no longer takes string`. */
type Break = string | undefined;

const opposite = { receive: 'pass', pass: 'receive' } as const;

function at(step: string, found: Break): Break {
  return found && step + found;
}

function first<T>(items: Iterable<T>, check: (item: T) => Break): Break {
  for (const item of items) {
    const found = check(item);
    if (found) return found;
  }
  return undefined;
}

function has(symbol: ts.Symbol | undefined, modifier: ts.ModifierFlags): boolean {
  return !!symbol?.declarations?.some((node) => ts.getCombinedModifierFlags(node) & modifier);
}

function isOptional(member: ts.Symbol): boolean {
  return !!(member.flags & ts.SymbolFlags.Optional);
}

/** Whether users have to write a member themselves. One that their class inherits with a body they need not. */
function isDemanded(member: ts.Symbol): boolean {
  const isInherited = member.declarations?.some(({ parent }) => ts.isClassDeclaration(parent));
  return isInherited ? has(member, ts.ModifierFlags.Abstract) : !isOptional(member);
}

function membersOfUnion(type: ts.Type): readonly ts.Type[] {
  return type.isUnion() ? type.types : [type];
}

function isStructure(type: ts.Type): boolean {
  return type.isIntersection() ? type.types.every(isStructure) : !!(type.flags & ts.TypeFlags.Object);
}

/** The class or interface that a type is, or is an instance of. */
function namedTypeOf(type: ts.Type): ts.Type | undefined {
  const target = (type as Partial<ts.TypeReference>).target ?? type;
  return target.isClassOrInterface() ? target : undefined;
}

function withoutNoInfer(type: ts.Type): ts.Type {
  return type.flags & ts.TypeFlags.Substitution ? (type as ts.SubstitutionType).baseType : type;
}

/**
 * Compares a released type with its current form, member by member.
 *
 * The compiler's own assignability will not do. It lets a method narrow its parameters and an option disappear, which
 * both break callers. And it tells two copies of one class or unique symbol apart, which users never have.
 */
export class Comparison {
  readonly #checker: ts.TypeChecker;
  readonly #isOurs: (file: ts.SourceFile) => boolean;
  readonly #results = {
    receive: new Map<ts.Type, Map<ts.Type, Break>>(),
    pass: new Map<ts.Type, Map<ts.Type, Break>>(),
  };

  /** `isOurs` tells the two versions' files from those of Node and of other packages. */
  constructor(checker: ts.TypeChecker, isOurs: (file: ts.SourceFile) => boolean) {
    this.#checker = checker;
    this.#isOurs = isOurs;
  }

  /** The first thing that would break a program that uses the released type in this way. */
  breakIn(released: ts.Type, current: ts.Type, use: Use): Break {
    if (released === current) return undefined;
    const results = this.#results[use].get(released) ?? new Map<ts.Type, Break>();
    this.#results[use].set(released, results);
    if (!results.has(current)) {
      // A type that contains itself is taken to fit while it is being compared.
      results.set(current, undefined);
      results.set(current, this.#compare(withoutNoInfer(released), withoutNoInfer(current), use));
    }
    return results.get(current);
  }

  #compare(released: ts.Type, current: ts.Type, use: Use): Break {
    const checker = this.#checker;
    if (released.isUnion() || current.isUnion()) return this.#compareUnions(released, current, use);
    if (released.flags & current.flags & ts.TypeFlags.UniqueESSymbol && released.symbol.name === current.symbol.name)
      return undefined;
    if (!isStructure(released) || !isStructure(current)) return this.#askCompiler(released, current, use);
    const isList = (type: ts.Type): boolean =>
      type.isIntersection() ? type.types.every(isList) : checker.isArrayType(type) || checker.isTupleType(type);
    if (isList(released) && isList(current))
      return this.#compareLists(released as ts.TypeReference, current as ts.TypeReference, use);
    const named = namedTypeOf(released);
    if (named && !named.symbol.declarations?.some((node) => this.#isOurs(node.getSourceFile()))) {
      // Such as a Promise or a Map.
      if (named !== namedTypeOf(current)) return this.#askCompiler(released, current, use);
      const count = (named as ts.InterfaceType).typeParameters?.length ?? 0;
      const [before, now] = [released, current].map((type) => checker.getTypeArguments(type as ts.TypeReference));
      return first(before!.slice(0, count).entries(), ([i, type]) => this.breakIn(type, now![i]!, use));
    }
    if (isOpaque(named?.symbol.name)) return undefined;
    if (named?.isClass() && has(named.symbol, ts.ModifierFlags.Abstract)) return this.#compareBases(released, current);
    const way = named?.isClass() || isMadeByCrdsmith(named?.symbol.name) ? 'receive' : use;
    return (
      this.#compareMembers(released, current, way) ??
      this.#compareIndexes(released, current, way) ??
      this.#compareCalls(released.getCallSignatures(), current.getCallSignatures(), way) ??
      this.#compareConstructors(released, current, way)
    );
  }

  #askCompiler(released: ts.Type, current: ts.Type, use: Use): Break {
    const [source, target] = use === 'pass' ? [released, current] : [current, released];
    return this.#checker.isTypeAssignableTo(source, target) ? undefined : this.#misfit(source, use);
  }

  #misfit(type: ts.Type, use: Use): string {
    return `: ${use === 'pass' ? 'no longer takes' : 'may now be'} ${this.#checker.typeToString(type)}`;
  }

  /** Each value that the giving side may have has to suit some case of the taking side. */
  #compareUnions(released: ts.Type, current: ts.Type, use: Use): Break {
    const [given, taken] = use === 'pass' ? [released, current] : [current, released];
    return first(membersOfUnion(given), (value) => {
      const cases = membersOfUnion(taken);
      const against = (each: ts.Type): Break =>
        use === 'pass' ? this.breakIn(value, each, use) : this.breakIn(each, value, use);
      if (cases.some((each) => !against(each))) return undefined;
      // Where each side has one kind of object, as in `T | undefined`, the break can be traced further.
      const [mine, theirs] = [membersOfUnion(given), cases].map((all) => all.map(withoutNoInfer).filter(isStructure));
      return mine!.length === 1 && theirs!.length === 1 ? against(theirs![0]!) : this.#misfit(value, use);
    });
  }

  #compareLists(released: ts.TypeReference, current: ts.TypeReference, use: Use): Break {
    const checker = this.#checker;
    const [given, taken] = use === 'pass' ? [released, current] : [current, released];
    if (taken.getProperty('push') && !given.getProperty('push')) return this.#misfit(given, use);
    if (!checker.isTupleType(taken))
      return at('[]', this.breakIn(released.getNumberIndexType()!, current.getNumberIndexType()!, use));
    const shapeOf = (list: ts.TypeReference): string => String((list.target as ts.TupleType).elementFlags);
    if (!checker.isTupleType(given) || shapeOf(given) !== shapeOf(taken)) return this.#misfit(given, use);
    const now = checker.getTypeArguments(current);
    return first(checker.getTypeArguments(released).entries(), ([i, type]) =>
      at(`[${i}]`, this.breakIn(type, now[i]!, use)),
    );
  }

  #membersOf(type: ts.Type): Map<string, ts.Symbol> {
    const visible = this.#checker.getPropertiesOfType(type).filter(({ name }) => name !== 'prototype');
    // The compiler's name for a member under a unique symbol ends in a number that differs between the versions.
    return new Map(visible.map((member) => [member.name.replace(/^__@(\w+)@\d+$/, '[$1]'), member]));
  }

  #compareMembers(released: ts.Type, current: ts.Type, use: Use): Break {
    const [before, now] = [this.#membersOf(released), this.#membersOf(current)];
    const typeOf = (member: ts.Symbol): ts.Type => this.#checker.getTypeOfSymbol(member);
    const changed = first(before, ([name, was]) => {
      const is = now.get(name);
      if (!is) return `.${name}: is gone`;
      if (use === 'pass' && !isDemanded(was) && isDemanded(is)) return `.${name}: is now required`;
      if (use === 'receive' && !isOptional(was) && isOptional(is)) return `.${name}: may now be missing`;
      if (use === 'receive' && !has(was, ts.ModifierFlags.Readonly) && has(is, ts.ModifierFlags.Readonly))
        return `.${name}: is now read-only`;
      return at(`.${name}`, this.breakIn(typeOf(was), typeOf(is), use));
    });
    if (changed || use === 'receive') return changed;
    return first(now, ([name, is]) =>
      before.has(name) || !isDemanded(is) ? undefined : `.${name}: is new and required`,
    );
  }

  /** An abstract class is there to be extended. Users may override any member, and call the methods that have a body. */
  #compareBases(released: ts.Type, current: ts.Type): Break {
    const [before, now] = [this.#membersOf(released), this.#membersOf(current)];
    const isAbstract = (member: ts.Symbol | undefined): boolean => has(member, ts.ModifierFlags.Abstract);
    const hasBody = (member: ts.Symbol): boolean => !isAbstract(member) && !isOptional(member);
    const typeOf = (member: ts.Symbol): ts.Type => {
      const type = this.#checker.getTypeOfSymbol(member);
      return member.flags & ts.SymbolFlags.Method ? type.getNonNullableType() : type;
    };
    return (
      first(now, ([name, is]) =>
        isAbstract(is) && !isAbstract(before.get(name)) ? `.${name}: now has to be implemented` : undefined,
      ) ??
      first(before, ([name, was]) => {
        const is = now.get(name);
        if (!is || (hasBody(was) && !hasBody(is))) return `.${name}: is gone`;
        const uses: Use[] = was.flags & ts.SymbolFlags.Method && hasBody(was) ? ['pass', 'receive'] : ['pass'];
        return first(uses, (use) => at(`.${name}`, this.breakIn(typeOf(was), typeOf(is), use)));
      })
    );
  }

  #compareIndexes(released: ts.Type, current: ts.Type, use: Use): Break {
    const now = this.#checker.getIndexInfosOfType(current);
    return first(this.#checker.getIndexInfosOfType(released), (was) => {
      const is = now.find(({ keyType }) => keyType === was.keyType);
      return at('[key]', is ? this.breakIn(was.type, is.type, use) : ': is gone');
    });
  }

  #compareConstructors(released: ts.Type, current: ts.Type, use: Use): Break {
    const signatures = released.getConstructSignatures();
    const isAbstract = (type: ts.Type): boolean => has(type.getSymbol(), ts.ModifierFlags.Abstract);
    if (signatures.length > 0 && isAbstract(current) && !isAbstract(released)) return ': is now abstract';
    return this.#compareCalls(signatures, current.getConstructSignatures(), use);
  }

  /** Each overload that the caller may use has to be served by one that the other side has. */
  #compareCalls(released: readonly ts.Signature[], current: readonly ts.Signature[], use: Use): Break {
    const [called, served] = use === 'receive' ? [released, current] : [current, released];
    return first(called, (call) => {
      const tries = served.map((each) =>
        use === 'receive' ? this.#compareCall(call, each, use) : this.#compareCall(each, call, use),
      );
      return tries.length === 0 ? '(): has no counterpart' : tries.every(Boolean) ? tries[0] : undefined;
    });
  }

  /** Users call a function that they receive, and crdsmith calls one that they pass. Arguments travel the other way. */
  #compareCall(released: ts.Signature, current: ts.Signature, use: Use): Break {
    const checker = this.#checker;
    const [caller, callee] = use === 'receive' ? [released, current] : [current, released];
    const nodeOf = (parameter: ts.Symbol): ts.ParameterDeclaration =>
      parameter.valueDeclaration as ts.ParameterDeclaration;
    const isNeeded = (parameter: ts.Symbol | undefined): boolean =>
      !!parameter && !nodeOf(parameter).dotDotDotToken && !checker.isOptionalParameter(nodeOf(parameter));
    const [before, now] = [released.typeParameters ?? [], current.typeParameters ?? []];
    const fitsTypeArguments = before.length <= now.length && now.slice(before.length).every((x) => x.getDefault());
    if (use === 'receive' && before.length > 0 && !fitsTypeArguments) return '(): takes other type arguments';
    return (
      first(callee.parameters.entries(), ([i, parameter]) => {
        if (!isNeeded(parameter) || isNeeded(caller.parameters[i])) return undefined;
        return `(${parameter.name}): ${use === 'receive' ? 'is now required' : 'may now be missing'}`;
      }) ??
      first(released.parameters.entries(), ([i, was]) => {
        const is = current.parameters[i];
        if (!is) return `(${was.name}): is gone`;
        const [type, newType] = [checker.getTypeOfSymbol(was), checker.getTypeOfSymbol(is)];
        return at(`(${was.name})`, this.breakIn(type, newType, opposite[use]));
      }) ??
      // Nobody reads the result of a function that returned nothing.
      (caller.getReturnType().flags & ts.TypeFlags.Void
        ? undefined
        : at('()', this.breakIn(released.getReturnType(), current.getReturnType(), use)))
    );
  }
}
