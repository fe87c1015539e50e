# These three files are simulated unless they exist. Name your own to analyse them instead.
bfile: simulated/cohort
pheno: simulated/cohort.pheno.tsv  # tab-separated, with a header that has IID; NA for missing
covar: simulated/cohort.covar.tsv
traits: [Y1, Y2]

held_out: 0.2
seed: 1
qc: --mind 0.05 --geno 0.02 --maf 0.01 --hwe 1e-10
select: --stability 100 --permutations 100
