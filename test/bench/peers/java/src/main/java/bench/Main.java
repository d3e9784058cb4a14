package bench;

import io.fabric8.kubernetes.api.model.ConfigMap;
import io.fabric8.kubernetes.api.model.ConfigMapBuilder;
import io.fabric8.kubernetes.api.model.Namespaced;
import io.fabric8.kubernetes.api.model.ObjectMetaBuilder;
import io.fabric8.kubernetes.client.CustomResource;
import io.fabric8.kubernetes.model.annotation.Group;
import io.fabric8.kubernetes.model.annotation.Plural;
import io.fabric8.kubernetes.model.annotation.Version;
import io.javaoperatorsdk.operator.Operator;
import io.javaoperatorsdk.operator.api.reconciler.Context;
import io.javaoperatorsdk.operator.api.reconciler.Reconciler;
import io.javaoperatorsdk.operator.api.reconciler.UpdateControl;
import io.javaoperatorsdk.operator.api.reconciler.Workflow;
import io.javaoperatorsdk.operator.api.reconciler.dependent.Dependent;
import io.javaoperatorsdk.operator.processing.dependent.kubernetes.CRUDKubernetesDependentResource;

/** The benchmark's operator on Java Operator SDK. */
public class Main {
  public static class Value {
    public String value;
  }

  @Group("bench.example.com")
  @Version("v1")
  @Plural("benches")
  public static class Bench extends CustomResource<Value, Value> implements Namespaced {}

  public static class MapDependent extends CRUDKubernetesDependentResource<ConfigMap, Bench> {
    @Override
    protected ConfigMap desired(Bench bench, Context<Bench> context) {
      return new ConfigMapBuilder()
          .withNewMetadata()
          .withName(bench.getMetadata().getName() + "-map")
          .withNamespace(bench.getMetadata().getNamespace())
          .endMetadata()
          .addToData("value", bench.getSpec().value)
          .build();
    }
  }

  @Workflow(dependents = @Dependent(type = MapDependent.class))
  public static class BenchReconciler implements Reconciler<Bench> {
    @Override
    public UpdateControl<Bench> reconcile(Bench bench, Context<Bench> context) {
      if (bench.getStatus() != null && bench.getSpec().value.equals(bench.getStatus().value)) {
        return UpdateControl.noUpdate();
      }
      var patch = new Bench();
      patch.setMetadata(
          new ObjectMetaBuilder()
              .withName(bench.getMetadata().getName())
              .withNamespace(bench.getMetadata().getNamespace())
              .build());
      patch.setStatus(bench.getSpec());
      return UpdateControl.patchStatus(patch);
    }
  }

  public static void main(String[] args) throws InterruptedException {
    var operator = new Operator(o -> o.withConcurrentReconciliationThreads(16));
    operator.register(new BenchReconciler(), c -> c.settingNamespace(System.getenv("WATCH_NAMESPACE")));
    operator.start();
    Thread.currentThread().join();
  }
}
