#include "analysis/workload_name.hpp"

#include <gtest/gtest.h>

namespace jobperf {
namespace {

std::string workload_text(const std::string& name, Job job = {.id = "7", .engine = "slurm"}) {
  job.name = name;
  const WorkloadName workload = workload_of(job);
  return std::string(name_of(workload.kind)) + " " + workload.name + (workload.is_cut_short ? "..." : "") +
         (workload.array_id.empty() ? "" : " " + workload.array_id);
}

TEST(WorkloadNames, SamplesAndNumbersDoNotSetJobsApart) {
  for (const auto* name : {"align_S1", "align_SRR123456", "align_NA12878_L001", "align_sampleB", "align_chrX",
                           "align_A", "align_0.25", "align_2026-03-01"})
    EXPECT_EQ(name_pattern(name), "align_*") << name;
  EXPECT_EQ(name_pattern("run17"), "run*");
  EXPECT_EQ(name_pattern("HG002-call.sh"), "*-call.sh");
  EXPECT_EQ(name_pattern("qc sample liver"), "qc sample *");
  EXPECT_EQ(name_pattern("größe_3"), "größe_*");
}

TEST(WorkloadNames, ProgramsAndStagesDo) {
  EXPECT_NE(name_pattern("bowtie2_index"), name_pattern("hisat2_index"));
  EXPECT_NE(name_pattern("S1_align"), name_pattern("S1_sort"));
  EXPECT_NE(name_pattern("BOWTIE2_S1"), name_pattern("GATK4_S1"));
  EXPECT_NE(name_pattern("T300"), name_pattern("P300"));
  EXPECT_EQ(name_pattern("sampler_test_"), "sampler_test_");
}

TEST(WorkloadNames, SnakemakeNamesItsRulesInSeveralWays) {
  for (const auto* name : {"snakejob.map_2x.31.sh", "snakejob_map_2x_31", "smk-map_2x-sample=A-1"})
    EXPECT_EQ(workload_text(name), "snakemake-rule map_2x") << name;
  const std::string uuid = "0b9f3c1e-5d2a-4c77-9e10-3fa85f64b2d1";
  EXPECT_EQ(workload_text(uuid, {.comment = "rule_map_2x_wildcards_A_1"}), "snakemake-rule map_2x");
  EXPECT_EQ(workload_text("mine_" + uuid, {.comment = "rule_merge"}), "snakemake-rule merge");
  EXPECT_EQ(workload_text(uuid), "unnamed " + uuid);
  EXPECT_EQ(workload_text("solve", {.comment = "rule_of_thumb"}), "name solve");
  EXPECT_EQ(workload_text("snakejob.a: b.1.sh"), "name snakejob.a: b.*.sh");
}

TEST(WorkloadNames, NextflowDropsBracketsAndLettersForPbs) {
  EXPECT_EQ(workload_text("nf-RNASEQ_STAR_ALIGN_(liver_(2))"), "nextflow-process RNASEQ_STAR_ALIGN");
  EXPECT_EQ(workload_text("nf-MULTIQC_2"), "nextflow-process MULTIQC_2");
  const Job on_pbs{.id = "7.head", .engine = "pbs"};
  EXPECT_EQ(workload_text("nf-FASTQC_S12", on_pbs), "nextflow-process FASTQC");
  EXPECT_EQ(workload_text("nf-BWA_MEM2_S1", on_pbs), "nextflow-process BWA_MEM2");
  EXPECT_EQ(workload_text("nf-NFCORE_RNASE", on_pbs), "nextflow-process NFCORE_RNASE...");
}

TEST(WorkloadNames, EachArrayAndEachComponentIsItsOwn) {
  EXPECT_EQ(workload_text("sweep2", {.id = "21_7"}), "array sweep2 21");
  EXPECT_EQ(workload_text("wrap", {.id = "21_[8-9%1]"}), "array wrap 21");
  EXPECT_EQ(workload_text("sweep", {.id = "21[7].head"}), "array sweep 21[].head");
  EXPECT_EQ(workload_text("nf-QC_(1)", {.id = "21_7"}), "nextflow-process QC");
  EXPECT_EQ(workload_text("couple", {.id = "13+1"}), "name couple+1");
  EXPECT_EQ(workload_text("wrap"), "unnamed wrap");
}

}  // namespace
}  // namespace jobperf
